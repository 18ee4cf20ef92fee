//! `itd mock`: a server to try programs against.

use std::error::Error as _;
use std::future::pending;
use std::path::PathBuf;
use std::time::Duration;

use itd_api::{Counting, Error, ErrorKind};
use itd_mock::{ItdMock, Mock};

use crate::failure::{Failure, USAGE};
use crate::settings::{Settings, one_of};
use crate::terminal::{stderr, stdout};

#[derive(clap::Args)]
#[command(after_help = "--window and --no-ceilings apply to the server.")]
pub(crate) struct Args {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,

    /// How the server counts requests in a window [default: the spec's rule, or else token]
    #[arg(long, value_name = "RULE", ignore_case = true, value_parser = one_of(Counting::ALL))]
    counting: Option<Counting>,

    /// Refuse nothing, and send no limit headers
    #[arg(long)]
    no_limits: bool,

    /// Serve this spec, with a sample reply for each operation, in place of итд.com
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let Some(spec) = &self.spec else {
            let hint =
                "Set ITD_BASE_URL to this URL and ITD_ACCESS_TOKEN to demo. Ctrl-C stops it.";
            return self.serve(ItdMock::new(), settings, hint).await;
        };
        let mock = Mock::from_spec(spec).map_err(|faults| {
            stderr::say_lines(&faults.to_string());
            Failure::Exit(USAGE)
        })?;
        self.serve(mock, settings, "Any credential passes. Ctrl-C stops it.").await
    }

    async fn serve<S>(
        &self,
        mock: Mock<S>,
        settings: &Settings,
        hint: &str,
    ) -> Result<(), Failure> {
        if let Some(window) = settings.pacing.window {
            mock.set_window(window);
        }
        if let Some(counting) = self.counting {
            mock.set_counting(counting, Duration::ZERO);
        }
        mock.enforce_limits(!self.no_limits);
        mock.enforce_ceilings(!self.no_limits && !settings.pacing.no_ceilings);
        mock.record_requests(false);

        let server = mock.serve_on(self.port.unwrap_or(0)).await.map_err(failed)?;
        stdout::line(server.url()).await?;
        stderr::note(hint);
        pending().await
    }
}

pub(super) fn failed(error: itd_mock::Error) -> Error {
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    Error::new(ErrorKind::Config, format!("{error}{cause}"))
}
