//! `itd completions`.

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use itd_api::Operation;

use crate::args::Cli;
use crate::failure::Failure;
use crate::terminal::stdout;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub(super) async fn run(self) -> Result<(), Failure> {
        // Only the script lists the ids; in help and errors they would drown all else.
        let ids = PossibleValuesParser::new(Operation::ALL.iter().map(|operation| operation.id()));
        let mut cli = Cli::command().mut_subcommands(|command| {
            command.mut_args(|arg| match arg.get_id().as_str() {
                "operation" => arg.value_parser(ids.clone()),
                _ => arg,
            })
        });
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "itd", &mut script);
        stdout::write(script).await.map(drop)
    }
}
