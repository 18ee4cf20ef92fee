//! The upgrade steps of `CHANGELOG.md`.

/// A `diff` block of the changelog: where a program has the old text, it is to have the new.
#[derive(Debug, PartialEq)]
pub(crate) struct UpgradeStep {
    pub old: String,
    pub new: String,
}

/// A blank line in a block parts one step from the next.
pub(crate) fn upgrade_steps(changelog: &str) -> Vec<UpgradeStep> {
    let starts = changelog.split("```diff\n").skip(1);
    let blocks = starts.filter_map(|start| Some(start.split_once("```")?.0));
    let hunks = blocks.flat_map(|block| block.split("\n\n"));
    let steps = hunks.map(|hunk| UpgradeStep { old: side(hunk, '-'), new: side(hunk, '+') });
    steps.filter(|step| !step.old.is_empty()).collect()
}

/// The lines of `hunk` that begin with `sign`, without it.
fn side(hunk: &str, sign: char) -> String {
    let lines = hunk.lines().filter_map(|line| line.trim_start().strip_prefix(sign));
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hunk_of_a_diff_block_is_a_step() {
        let changelog =
            "- A note.\n\n  ```diff\n  -a()\n  +b()\n  +c()\n\n  -d\n  ```\n- Another.\n";
        let step = |old: &str, new: &str| UpgradeStep { old: old.into(), new: new.into() };
        assert_eq!(upgrade_steps(changelog), [step("a()", "b()\nc()"), step("d", "")]);
    }
}
