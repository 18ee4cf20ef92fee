//! What the user types or pipes in.

use std::io::{self, BufRead, IsTerminal, Read};

use itd_api::runtime::bom;

use super::stderr;
use crate::failure::{Failure, INTERRUPTED, cannot, invalid};

/// The most bytes of one answer or text.
const MAX_SIZE: u64 = 1024 * 1024;

pub(crate) fn is_terminal() -> bool {
    io::stdin().is_terminal()
}

/// All of standard input.
pub(crate) async fn text() -> Result<String, Failure> {
    read(|input, bytes| input.read_to_end(bytes)).await
}

/// Puts a question, and takes the next line.
pub(crate) async fn line(question: &str) -> Result<String, Failure> {
    stderr::say(question);
    read(|input, bytes| input.read_until(b'\n', bytes)).await
}

/// Asks for `what` without showing it on a terminal; from a pipe, takes the next line.
pub(crate) async fn secret(what: &str) -> Result<String, Failure> {
    let answer = if is_terminal() {
        // The prompt must not overtake what was said before it.
        stderr::flush();
        // This blocks on purpose: nothing is in flight, and the program must not end while the
        // terminal's echo is off.
        rpassword::prompt_password(format!("Enter the {what}: ")).map_err(|cause| {
            match cause.kind() {
                io::ErrorKind::Interrupted => Failure::Exit(INTERRUPTED),
                _ => cannot(&format!("read the {what}"), cause).into(),
            }
        })?
    } else {
        read(|input, bytes| input.read_until(b'\n', bytes)).await?
    };
    match answer.trim_end_matches(['\r', '\n']) {
        "" => Err(invalid(format!("no {what} was given")).into()),
        answer => Ok(answer.to_owned()),
    }
}

async fn read(
    part: fn(&mut dyn BufRead, &mut Vec<u8>) -> io::Result<usize>,
) -> Result<String, Failure> {
    let reading = tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        part(&mut io::stdin().lock().take(MAX_SIZE + 1), &mut bytes).map(|_| bytes)
    });
    let bytes = reading.await.unwrap_or_else(|lost| Err(lost.into()));
    let bytes = bytes.map_err(|cause| cannot("read standard input", cause))?;
    if bytes.len() as u64 > MAX_SIZE {
        return Err(invalid(format!("standard input is over {MAX_SIZE} bytes")).into());
    }
    let text = str::from_utf8(&bytes).map_err(|_| invalid("standard input is not UTF-8"))?;
    Ok(bom::strip(text).to_owned())
}
