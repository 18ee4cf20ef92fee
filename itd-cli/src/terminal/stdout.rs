//! Results.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use super::escape::indent;
use super::{Json, progress};
use crate::failure::{Failure, cannot};

pub(crate) fn is_terminal() -> bool {
    static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());
    *IS_TERMINAL
}

/// Starts writing `bytes` at once. The future gives the buffer back when the reader has them all.
pub(crate) fn write(bytes: Vec<u8>) -> impl Future<Output = Result<Vec<u8>, Failure>> {
    let written = tokio::task::spawn_blocking(move || {
        let write = || io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush());
        let result = if is_terminal() { progress::above(write) } else { write() };
        result.map(|()| bytes)
    });
    async {
        written.await.unwrap_or_else(|lost| Err(lost.into())).map_err(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe => Failure::PipeClosed,
            _ => cannot("write the output", cause).into(),
        })
    }
}

/// If standard output is a pipe, waits until its reader has taken all that was written.
#[cfg(target_os = "linux")]
pub(crate) async fn taken() -> Result<(), Failure> {
    let is_taken = wait_until_taken().await.map_err(|cause| cannot("write the output", cause))?;
    if is_taken { Ok(()) } else { Err(Failure::PipeClosed) }
}

/// False if the reader left first.
#[cfg(target_os = "linux")]
async fn wait_until_taken() -> io::Result<bool> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileTypeExt;
    use std::time::Duration;

    use tokio::io::Interest;
    use tokio::net::unix::pipe::Sender;

    let output = std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
    if !output.metadata()?.file_type().is_fifo() {
        return Ok(true);
    }
    // The checked constructor would make the pipe non-blocking for all who write to it.
    let pipe = Sender::from_file_unchecked(output)?;
    let mut pause = Duration::from_millis(1);
    let mut is_closed = false;
    // No event tells that a pipe is empty, but one tells that its reader has gone.
    while rustix::io::ioctl_fionread(&pipe)? > 0 {
        if is_closed {
            return Ok(false);
        }
        is_closed = tokio::time::timeout(pause, pipe.ready(Interest::ERROR)).await.is_ok();
        pause = Duration::from_millis(20).min(pause * 2);
    }
    Ok(true)
}

/// Other systems do not tell the writer what is in a pipe.
#[cfg(not(target_os = "linux"))]
pub(crate) async fn taken() -> Result<(), Failure> {
    Ok(())
}

/// Prints our own text, in which whatever came from outside is already
/// [printable](super::printable).
pub(crate) async fn line(text: impl Into<String>) -> Result<(), Failure> {
    write((text.into() + "\n").into()).await.map(drop)
}

/// Prints one of many values, as a line of JSON.
pub(crate) async fn json_line(value: &dyn Json) -> Result<(), Failure> {
    print_json(value, false).await
}

/// Prints a command's whole result as JSON, indented on a terminal.
pub(crate) async fn json(value: &dyn Json) -> Result<(), Failure> {
    print_json(value, is_terminal()).await
}

async fn print_json(value: &dyn Json, indented: bool) -> Result<(), Failure> {
    let unwritable = |cause| cannot("write the result", cause);
    let mut json = Vec::new();
    value.write(&mut json).map_err(unwritable)?;
    if indented {
        json = indent(&json).map_err(unwritable)?;
    }
    json.push(b'\n');
    write(json).await.map(drop)
}
