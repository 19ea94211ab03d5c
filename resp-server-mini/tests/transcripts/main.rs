//! Runs the transcripts in `cases/` against the engine, in RESP2 and RESP3.
//!
//! A transcript is written without its replies, which `cargo xtask record` takes from real Redis.
//!
//! | Line | Meaning |
//! | --- | --- |
//! | `= a sentence` | Starts a case, on an empty server. `= [6.2] …` uses that profile. `= [modules] …` is recorded only where [`real_servers::with_modules`] has a server. |
//! | `> SET k "a b"` | A command, quoted as for redis-cli. `2> …` comes from a second client. |
//! | `~> SMEMBERS s` | A command whose reply is in no particular order. |
//! | `?> TTL k` | A command whose reply only has to be of the same shape, or an error of the same code. |
//! | `@ 50` | Lets 50 milliseconds pass. |
//! | `# …` | A comment. |
//!
//! Every other line is a reply, in the [`notation`]. `2< …` went to a client that was not the sender.

mod notation;
mod servers;

use std::fmt::Write as _;
use std::path::Path;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use resp_codec::{Encoder, Protocol, split_line};
use resp_server_mini::Compat;

use self::notation::{Detail, Node};
use self::servers::{CLIENTS, Ours, Real, Server};

fn main() -> std::io::Result<()> {
    let mut trials = Vec::new();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts/cases"))?
    {
        let path = file?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let run = if env::var_os("RECORD").is_some() { record } else { check };
        trials.push(Trial::test(name, move || run(&path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn record(path: &Path) -> Result<(), Failed> {
    let record = |case: &str| {
        let can_play = !case.starts_with("= [modules]") || real_servers::with_modules().is_some();
        if can_play { play::<Real>(case) } else { case.into() }
    };
    let recorded: String = cases(&fs::read_to_string(path)?).map(record).collect();
    Ok(fs::write(path, recorded)?)
}

fn check(path: &Path) -> Result<(), Failed> {
    let mut report = String::new();
    for case in cases(&fs::read_to_string(path)?) {
        let played = play::<Ours>(case);
        for (theirs, ours) in
            exchanges(case).zip(exchanges(&played)).filter(|(theirs, ours)| theirs != ours)
        {
            write!(
                report,
                "\n{}\nRedis:\n{theirs}ours:\n{ours}",
                case.lines().next().unwrap_or_default()
            )?;
        }
    }
    if report.is_empty() { Ok(()) } else { Err(report.into()) }
}

/// Cuts `text` ahead of each line that `starts` a part.
fn parts(text: &str, starts: fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let lines = text.match_indices('\n').map(|(end, _)| end + 1);
    let cuts = lines.filter(move |&at| at == text.len() || starts(&text[at..]));
    cuts.scan(0, |from, to| Some(&text[std::mem::replace(from, to)..to]))
}

fn cases(text: &str) -> impl Iterator<Item = &str> {
    parts(text, |rest| rest.starts_with("= "))
}

fn exchanges(case: &str) -> impl Iterator<Item = &str> {
    parts(case, |rest| Step::parse(rest.lines().next().unwrap_or_default()).is_some())
}

enum Step {
    Send { client: usize, detail: Detail, request: Vec<Vec<u8>> },
    Wait(u32),
}

impl Step {
    fn parse(line: &str) -> Option<Self> {
        if let Some(millis) = line.strip_prefix("@ ") {
            return Some(Self::Wait(millis.parse().expect("a number of milliseconds")));
        }
        let (prefix, command) = line.split_once("> ")?;
        let (client, detail) = match prefix.as_bytes() {
            [digit @ b'1'..=b'9', detail @ ..] => (usize::from(digit - b'1'), detail),
            detail => (0, detail),
        };
        let detail = match detail {
            b"" => Detail::Exact,
            b"~" => Detail::Unordered,
            b"?" => Detail::Shape,
            _ => return None,
        };
        Some(Self::Send {
            client,
            detail,
            request: split_line(command.as_bytes()).expect("balanced quotes"),
        })
    }

    /// What each client receives.
    fn run(&self, server: &mut impl Server) -> [Vec<Node>; CLIENTS] {
        let mut shown = Detail::Exact;
        match self {
            Self::Wait(millis) => server.wait(*millis),
            Self::Send { client, detail, request } => {
                let mut bytes = Vec::new();
                Encoder::new(&mut bytes, Protocol::Resp2).request(request);
                server.send(*client, &bytes);
                shown = *detail;
            }
        }
        server.receive().map(|bytes| notation::parse(&bytes, shown))
    }
}

/// The case with the replies that `S` gives.
fn play<S: Server>(case: &str) -> String {
    let compat = match case.strip_prefix("= [").and_then(|rest| rest.split_once(']')) {
        None | Some(("modules", _)) => Compat::Redis8_8,
        Some(("6.2", _)) => Compat::Redis6_2,
        Some(("7.2", _)) => Compat::Redis7_2,
        Some(("7.4", _)) => Compat::Redis7_4,
        Some(("valkey-9.1", _)) => Compat::Valkey9_1,
        Some((name, _)) => panic!("there is no profile {name}"),
    };
    let steps: Vec<Step> = case.lines().filter_map(Step::parse).collect();
    let [resp2, resp3] = [false, true].map(|is_resp3| {
        let mut server = S::start(compat);
        if is_resp3 {
            (0..CLIENTS).for_each(|client| server.send(client, b"HELLO 3\r\n"));
            server.receive();
        }
        steps.iter().map(|step| step.run(&mut server)).collect::<Vec<_>>()
    });

    let (mut text, mut received) = (String::new(), resp2.iter().zip(&resp3));
    for line in case.lines() {
        let step = Step::parse(line);
        if step.is_some() || line.is_empty() || line.starts_with("= ") || line.starts_with("# ") {
            text.extend([line, "\n"]);
        }
        let Some((step, (resp2, resp3))) = step.and_then(|step| Some((step, received.next()?)))
        else {
            continue;
        };
        for receiver in 0..CLIENTS {
            let is_sender = matches!(step, Step::Send { client, .. } if client == receiver);
            let prefix = if is_sender { String::new() } else { format!("{}< ", receiver + 1) };
            for reply in notation::lines(&resp2[receiver], &resp3[receiver]) {
                text.extend([&prefix, &reply, "\n"]);
            }
        }
    }
    text
}
