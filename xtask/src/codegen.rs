//! Every generated file of the workspace, and where it goes.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use itd_codegen::{Files, Spec};

pub(crate) fn write(root: &Path) -> Result<()> {
    print!("{}", files(root)?.overwrite(root)?);
    Ok(())
}

pub(crate) fn check(root: &Path) -> Result<()> {
    let changes = files(root)?.compare(root)?;
    ensure!(
        changes.is_empty(),
        "{changes}error: generated files differ; run `cargo xtask codegen`"
    );
    Ok(())
}

fn files(root: &Path) -> Result<Files> {
    let load = |name| Spec::load(root.join("spec").join(name));
    let (itd, chastify) = match (load("itd.yaml"), load("chastify.yaml")) {
        (Ok(itd), Ok(chastify)) => (itd, chastify),
        (Err(errors), Err(more)) => bail!("{errors}\n\n{more}"),
        (Err(errors), _) | (_, Err(errors)) => bail!("{errors}"),
    };
    let mut blueprint = Files::default();
    blueprint.insert("blueprint.json", itd.blueprint_json());

    let mut files = Files::default();
    files.fill("itd-api/src/generated", itd.client_extension());
    files.fill("itd-cli/src/generated", itd.dispatch());
    files.fill("itd-mock/src/generated", blueprint);
    files.insert("docs/buckets.md", itd.buckets_page());
    files.insert("docs/openapi.json", itd.openapi());
    files.insert("docs/operations.md", itd.operations_page());
    files.fill("chastify-api/src/generated", chastify.client());
    files.insert("docs/chastify-buckets.md", chastify.buckets_page());
    files.insert("docs/chastify-operations.md", chastify.operations_page());
    files.insert("spec/schema.json", Spec::json_schema());
    for api in ["real-apis/gitea", "real-apis/meilisearch"] {
        let spec = Spec::load(root.join(api).join("api.yaml"))?;
        files.fill(format!("{api}/src/generated"), spec.client());
    }
    Ok(files)
}
