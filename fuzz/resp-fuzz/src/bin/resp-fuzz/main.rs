//! The `resp-fuzz` command.

mod arguments;
mod progress;
mod serve;

use std::fs::{self, File};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use resp_fuzz::{Accepted, Diff, Explanation, Finding, Probe, Report, Target, Transcript};
use serde_json::json;

use self::arguments::{Cli, DiffArgs, ExplainArgs, Judging, Pair, ReplayArgs, ServerArgs, TlsArgs};
use self::progress::Progress;

const LARGEST_FILE: u64 = 64 << 20;

fn main() -> ExitCode {
    let found = match Cli::parse() {
        Cli::Diff(args) => diff(&args),
        Cli::Replay(args) => replay(&args),
        Cli::Server(args) => server(&args),
        Cli::Serve(args) => serve::run(&args),
        Cli::Explain(args) => explain(&args),
    };
    ExitCode::from(found.inspect_err(|error| eprintln!("error: {error:#}")).map_or(2, u8::from))
}

/// Whether a subcommand found a fault.
type Found = Result<bool>;

fn diff(args: &DiffArgs) -> Found {
    let mut diff = pair(&args.pair)?.commands(args.commands).resp2_only(args.resp2_only);
    diff = args.group.iter().fold(diff, Diff::group);
    diff = args.skip.iter().fold(diff, Diff::skip);
    diff = args.max_version.iter().fold(diff, Diff::max_version);
    if let Some(url) = &args.syntax_from {
        diff = diff.syntax_from(target(url, &args.pair.tls)?);
    }
    let seed = announce(args.search.seed);
    let diff = diff.seed(seed).max_findings(args.search.max_findings);
    if args.expiry {
        let report = diff.tolerance(args.tolerance).run_expiry()?;
        return conclude(&report, Some(seed), &[], args.pair.judging.json);
    }
    let mut progress = Progress::new(args.commands)?;
    let mut files = Vec::new();
    // Each is saved as it is found, so that an interrupted run loses none.
    let mut save_new = |report: &Report| {
        let transcripts = report.findings().iter().filter_map(Finding::transcript);
        for transcript in transcripts.skip(files.len()) {
            let saved = save(transcript, &args.out).inspect_err(|error| eprintln!("{error:#}"));
            files.push(saved.ok());
        }
    };
    let report = diff.run_with_progress(|report| {
        progress.show(report);
        save_new(report);
    })?;
    drop(progress);
    save_new(&report);
    conclude(&report, Some(seed), &files, args.pair.judging.json)
}

fn replay(args: &ReplayArgs) -> Found {
    let report = pair(&args.pair)?.replay(&read_text(&args.file)?.parse()?)?;
    conclude(&report, None, &[], args.pair.judging.json)
}

fn server(args: &ServerArgs) -> Found {
    let probe = Probe::new(target(&args.url, &args.tls)?)
        .accept(accepted(&args.judging)?)
        .cases(args.cases)
        .max_findings(args.search.max_findings)
        .ignore_error_text(args.judging.ignore_error_text)
        .timeout(args.judging.timeout)
        .allow_data(args.flush);
    let seed = announce(args.search.seed);
    let mut progress = Progress::new(args.cases)?;
    let report = probe.seed(seed).run_with_progress(|report| progress.show(report))?;
    drop(progress);
    conclude(&report, Some(seed), &[], args.judging.json)
}

fn explain(args: &ExplainArgs) -> Found {
    let explain = if args.requests { Explanation::of_requests } else { Explanation::of_replies };
    let explanation = explain(&read(&args.file)?);
    if args.json {
        let part =
            |(offset, depth, text)| json!({ "offset": offset, "depth": depth, "text": text });
        let parts: Vec<_> = explanation.parts().map(part).collect();
        let fault = explanation.fault().map(|(at, cause)| json!({ "offset": at, "cause": cause }));
        print(json!({ "parts": parts, "fault": fault }))?;
    } else {
        print(&explanation)?;
    }
    Ok(explanation.fault().is_some())
}

fn pair(args: &Pair) -> Result<Diff> {
    let diff = Diff::new(target(&args.first, &args.tls)?, target(&args.second, &args.tls)?);
    let diff =
        diff.accept(accepted(&args.judging)?).ignore_error_text(args.judging.ignore_error_text);
    let diff = if args.error_codes_only { diff.error_codes_only() } else { diff };
    Ok(diff.flush(args.flush).timeout(args.judging.timeout))
}

#[cfg(feature = "tls")]
fn target(url: &str, tls: &TlsArgs) -> Result<Target> {
    let mut target: Target = url.parse()?;
    if let Some(roots) = &tls.cacert {
        target = target.roots(read(roots)?)?;
    }
    if let (Some(chain), Some(key)) = (&tls.cert, &tls.key) {
        target = target.identity(read(chain)?, read(key)?)?;
    }
    Ok(target)
}

#[cfg(not(feature = "tls"))]
fn target(url: &str, tls: &TlsArgs) -> Result<Target> {
    let is_plain = [&tls.cacert, &tls.cert, &tls.key].iter().all(|file| file.is_none());
    ensure!(is_plain, "certificates need resp-fuzz built with `--features tls`");
    Ok(url.parse()?)
}

fn accepted(args: &Judging) -> Result<Accepted> {
    let Some(file) = &args.accept else { return Ok(Accepted::default()) };
    read_text(file)?.parse().with_context(|| cannot("read", file))
}

fn announce(seed: Option<u64>) -> u64 {
    // Short enough to type, and to pass through JSON's doubles.
    let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
    eprintln!("Seed: {seed}");
    seed
}

fn conclude(report: &Report, seed: Option<u64>, files: &[Option<PathBuf>], json: bool) -> Found {
    let file = |index: usize| Some(files.get(index)?.as_ref()?.display().to_string());
    if json {
        let findings = report.findings().iter().enumerate().map(|(index, finding)| {
            json!({
                "title": finding.title(),
                "evidence": finding.evidence(),
                "count": finding.count(),
                "signatures": finding.signatures(),
                "file": file(index),
            })
        });
        let accepted =
            report.accepted().map(|(line, count)| json!({ "line": line, "count": count }));
        print(json!({
            "seed": seed,
            "sent": report.sent(),
            "findings": findings.collect::<Vec<_>>(),
            "left_out": report.left_out(),
            "dropped": report.dropped(),
            "accepted": accepted.collect::<Vec<_>>(),
        }))?;
    } else {
        print(report)?;
        for (number, file) in (0..files.len()).filter_map(|index| Some((index + 1, file(index)?))) {
            print(format_args!("Finding {number} is saved as {file}"))?;
        }
    }
    Ok(!report.findings().is_empty())
}

/// A reader that leaves early, as `head` does, is no error.
fn print(text: impl std::fmt::Display) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

fn read_text(file: &Path) -> Result<String> {
    String::from_utf8(read(file)?).with_context(|| format!("{} is not UTF-8", file.display()))
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = if file == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(file).with_context(|| cannot("read", file))?)
    };
    let mut bytes = Vec::new();
    source.take(LARGEST_FILE + 1).read_to_end(&mut bytes).with_context(|| cannot("read", file))?;
    ensure!(bytes.len() as u64 <= LARGEST_FILE, "{} is larger than 64 MiB", file.display());
    Ok(bytes)
}

/// Names the file by its content, so that it replaces no other finding.
fn save(transcript: &Transcript, folder: &Path) -> Result<PathBuf> {
    let (text, mut hasher) = (transcript.to_string(), DefaultHasher::new());
    text.hash(&mut hasher);
    let file = folder.join(format!("{:012x}.txt", hasher.finish() >> 16));
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&file, text));
    written.with_context(|| cannot("write", &file))?;
    Ok(file)
}

fn cannot(action: &str, file: &Path) -> String {
    format!("cannot {action} {}", file.display())
}
