//! One finding for each cause, named so that it can be accepted.

use resp_fuzz::{Diff, Report};

use crate::proxy::Fault::{self, Reply, Request};
use crate::proxy::{is, plant};
use crate::{assert_clean, two_redis};

const NULL_FOR_NULL_ARRAY: Fault = Reply(b"*-1\r\n", b"$-1\r\n");

const LINSERT_ON_THE_WRONG_SIDE: Fault = Request("LINSERT", |words| {
    if words.len() == 5 && is(&words[2], "after") {
        words[2] = "BEFORE".into();
    }
});

/// Compares list commands with a server behind these faults.
fn search(faults: &[Fault], accepted: &str) -> Option<Report> {
    let [reference, server] = two_redis()?;
    let faulty = faults.iter().fold(server.addr(), |behind, fault| plant(*fault, behind));
    let diff = Diff::new(reference.addr(), faulty).group("list").commands(2400);
    Some(diff.accept(accepted.parse().unwrap()).run().unwrap())
}

#[test]
fn a_wrong_type_in_many_commands_is_one_finding_that_names_both_types() {
    let Some(report) = search(&[NULL_FOR_NULL_ARRAY], "") else { return };
    let [finding] = report.findings() else { panic!("{report}") };
    assert!(finding.evidence().contains("types:  null array vs null"), "{report}");
    assert!(finding.signatures().contains(&"LMPOP: null array vs null".into()), "{report}");
    assert!(finding.signatures().len() > 3 && finding.count() > 20, "{report}");
}

#[test]
fn a_wrong_write_is_one_finding_whichever_read_shows_it() {
    let Some(report) = search(&[LINSERT_ON_THE_WRONG_SIDE], "") else { return };
    let [finding] = report.findings() else { panic!("{report}") };
    assert_eq!(finding.signatures(), ["LINSERT: other stored data"]);
    assert!(finding.count() > 1, "{report}");
    assert_clean(&search(&[LINSERT_ON_THE_WRONG_SIDE], "linsert: other stored data").unwrap());
}

#[test]
fn an_accepted_refusal_hides_no_other_fault() {
    let lacks_an_option = Request("LMOVE", |words| words.push("X".into()));
    let faults = [lacks_an_option, NULL_FOR_NULL_ARRAY, LINSERT_ON_THE_WRONG_SIDE];
    let accepted = "LMOVE: *\nEXEC: no error vs EXECABORT*\n*: null array vs null";
    let Some(report) = search(&faults, accepted) else { return };
    let [finding] = report.findings() else { panic!("{report}") };
    assert_eq!(finding.signatures(), ["LINSERT: other stored data"]);
    assert!(!report.dropped().contains(&"LMOVE".into()), "{report}");
}
