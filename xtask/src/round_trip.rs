//! Imported clients, judged by tools that are not ours. `itd-codegen/tests/round_trip` has the parts.

use std::path::Path;

use anyhow::Result;
use itd_codegen::{Files, Spec};

use crate::sample_crate::{SampleCrate, python};
use crate::{finish, target_folder};

/// Plays so many `instances` of each schema of `document` on its client.
pub(crate) fn check(root: &Path, document: &Path, instances: u32) -> Result<()> {
    let parts = root.join("itd-codegen/tests/round_trip");
    // Every probe crate has one name. In a folder of its own, cargo would take the last for fresh.
    let sample = SampleCrate::new(root, "probe")?;
    let folder = &sample.folder;
    finish(
        python()?.args([&parts.join("prepare.py"), document, folder]).arg(instances.to_string()),
    )?;

    let spec = Spec::load(sample.import(&folder.join("document.json"))?)?;
    sample.generate(&spec)?;
    let mut dispatch = Files::default();
    dispatch.fill("examples/driver/dispatch", spec.dispatch());
    dispatch.overwrite(folder)?;
    sample.copy(&parts.join("driver.rs"), "examples/driver/main.rs")?;
    finish(&mut sample.cargo(&["build", "--example", "driver"])?)?;

    let driver = target_folder()?.join("debug/examples/driver");
    finish(python()?.args([&parts.join("check.py"), folder, &driver]))
}
