//! A shell that runs one command after another, since each process that the engine starts costs it some 40 ms.

use super::command::NOT_UNPACKED;
use super::process::{Output, Process};
use super::{Command, Ended, SandboxError};

/// It makes up a key, and obeys only lines that begin with it. So if it starts by killing every other process,
/// nothing that they slipped into its input is run.
pub const SCRIPT: &str = r#"nl='
'
read -r key </proc/sys/kernel/random/uuid && echo "$key"
while IFS= read -r line && [ "${line%% *}" = "$key" ]; do eval "${line#* }"; done
exit 126"#;
const STATUS_DIGITS: usize = 3;

pub struct Shell {
    process: Process,
    key: String,
}

impl Shell {
    /// Waits until a process that runs [`SCRIPT`] is ready, or says how it ended.
    pub async fn greet(mut process: Process) -> Result<Result<Self, Ended>, SandboxError> {
        let mut said = String::new();
        let first_line = |is_stdout: bool, bytes: &[u8]| {
            said.extend(is_stdout.then(|| String::from_utf8_lossy(bytes)));
            said.split_once('\n').map(|(key, _)| key.to_owned())
        };
        Ok(process.read_until(first_line).await?.map(|key| Self { process, key }))
    }

    /// Gives itself back if it can run another.
    pub async fn run(
        mut self,
        command: &Command,
        mut output: impl Output,
    ) -> Result<(Ended, Option<Self>), SandboxError> {
        // No text ends in its first character, so a command's last words are not held back.
        let mark = format!("\x01{}", uuid::Uuid::new_v4().simple());
        let end = format!("printf {mark}%0{STATUS_DIGITS}d $status");
        self.send(command, &format!("{}; status=$?; {end}; {end} >&2", invocation(command))).await?;
        let mut streams = [false, true].map(|_| Marked { mark: mark.as_bytes(), held: Vec::new(), status: None });
        let both_ended = |is_stdout: bool, bytes: &[u8]| {
            output(is_stdout, &streams[usize::from(is_stdout)].pass(bytes));
            streams[0].status.and(streams[1].status)
        };
        Ok(match self.process.read_until(both_ended).await? {
            Ok(status) => (Ended::Exited(status), Some(self)),
            Err(ended) => (ended, None),
        })
    }

    /// The command takes the shell's place, so it is the engine that says how it ended.
    pub async fn give_way(mut self, command: &Command, output: impl Output) -> Result<Ended, SandboxError> {
        self.send(command, &format!("exec {}", invocation(command))).await?;
        self.process.finish(output).await
    }

    async fn send(&mut self, command: &Command, line: &str) -> std::io::Result<()> {
        let unpack = match command.archive.len() {
            0 => String::new(),
            size => format!("head -c {size} | tar -x -m --no-same-owner || exit {NOT_UNPACKED}; "),
        };
        self.process.write(&[format!("{} {unpack}{line}\n", self.key).as_bytes(), &command.archive].concat()).await
    }
}

fn invocation(command: &Command) -> String {
    let quoted = |word: String| format!("'{}'", word.replace('\'', r"'\''").replace('\n', r#"'"$nl"'"#));
    let words: Vec<String> = command.settings().into_iter().chain(command.words()).map(quoted).collect();
    format!("env -- {} </dev/null", words.join(" "))
}

/// One of a command's streams, which ends with a mark and its status.
struct Marked<'a> {
    mark: &'a [u8],
    /// What may turn out to be the start of the mark.
    held: Vec<u8>,
    status: Option<i64>,
}

impl Marked<'_> {
    /// Gives as much as is known to be the command's own.
    fn pass(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        let may_be_mark = |at: &usize| self.held[*at..].iter().zip(self.mark).all(|(seen, wanted)| seen == wanted);
        let starts = memchr::memchr_iter(self.mark[0], &self.held).find(may_be_mark);
        let rest = self.held.split_off(starts.unwrap_or(self.held.len()));
        let digits = rest.get(self.mark.len()..self.mark.len() + STATUS_DIGITS);
        self.status = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        std::mem::replace(&mut self.held, rest)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::Stdio;

    use super::*;
    use crate::sandbox::User;

    #[test]
    fn a_mark_is_found_wherever_the_stream_is_cut() {
        let stream = b"a mar, a mmark137late";
        for size in 1..=stream.len() {
            let mut marked = Marked { mark: b"mark", held: Vec::new(), status: None };
            let passed: Vec<u8> = stream.chunks(size).flat_map(|piece| marked.pass(piece)).collect();
            assert_eq!((&passed[..], marked.status), (&b"a mar, a m"[..], Some(137)));
        }
    }

    #[test]
    fn any_text_arrives_as_it_is_and_a_line_without_the_key_is_not_run() {
        let text = " it's $(id) `id` \"$nl\" \\ * \u{101}\u{2708}\r\n\n; exit\t";
        let command = Command::new(User::Checker, r#"printf '%s|%s' "$1" "$TEXT""#).args([text].into_iter());
        let mut sh = std::process::Command::new("sh");
        let script = SCRIPT.replace("/proc/sys/kernel/random/uuid", "&0");
        let mut shell = sh.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = format!("key\nkey {}\nother echo slipped in\n", invocation(&command.env("TEXT", text)));
        shell.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
        assert_eq!(String::from_utf8(shell.wait_with_output().unwrap().stdout).unwrap(), format!("key\n{text}|{text}"));
    }
}
