//! Sends one case, and holds what comes back to its expectation.

use resp_codec::Value;

use super::cases::Case;
use super::expectation::{End, Expectation, Expected};
use crate::Error;
use crate::cause::{Cause, error_gist, wire_type};
use crate::command::{Command, clip, command};
use crate::connection::{Connection, Failure, Reply};

/// Follows a case on its connection, to show that no reply was added or lost.
pub(super) const FENCE: &str = "resp-fuzz fence";

const CRASH: &str = "crash";
const HANG: &str = "hang";
const OUT_OF_STEP: &str = "out of step";
const UNLIKE_REDIS: &str = "refusal unlike Redis's";
const WRONG_TYPE: &str = "wrong wire type";

pub(super) struct Fault {
    pub kind: &'static str,
    /// What the server did, without the bytes of this case.
    symptom: String,
    pub detail: String,
}

impl Fault {
    /// `class` is what Redis does in general terms, and `exact` what it does in this case.
    fn new(kind: &'static str, class: &str, exact: &str, reply: &Reply) -> Self {
        // The same answer to many kinds of request most likely comes from one place in the server.
        let symptom = match reply {
            Err(Failure::Garbled(_)) => "not RESP".to_owned(),
            Err(failure) => failure.to_string(),
            Ok(value) => match value.as_error() {
                Some(error) => error_gist(error, &Command::default()),
                None if kind == WRONG_TYPE => format!("{class} vs {}", wire_type(value)),
                None => format!("{class} vs another reply"),
            },
        };
        Self { kind, symptom, detail: format!("Redis: {}\ngot:   {}", clip(exact), show(reply)) }
    }

    pub fn crash(error: &Error) -> Self {
        Self { kind: CRASH, symptom: CRASH.into(), detail: error.to_string() }
    }

    pub fn is_hang(&self) -> bool {
        self.kind == HANG
    }

    pub fn is_wrong_type(&self) -> bool {
        self.kind == WRONG_TYPE
    }

    pub fn cause(&self, case: &Case) -> Cause {
        let subject = match case.is_generated {
            // The type of a reply has nothing to do with how its request was written.
            _ if self.is_wrong_type() => "any request",
            true => "generated requests",
            false => case.label,
        };
        Cause { subject: subject.to_owned(), symptom: self.symptom.clone(), is_shared: true }
    }
}

/// The case's faults: the first reply of a wrong type, which hides nothing, and the first other.
pub(super) fn try_case(
    case: &Case,
    connection: &mut Connection,
    bystander: &mut Connection,
    ignore_error_text: bool,
) -> Vec<Fault> {
    let mut trial = Trial { connection, ignore_error_text, wrong_type: None };
    let fault = trial.run(case, bystander).err();
    trial.wrong_type.into_iter().chain(fault).collect()
}

struct Trial<'a> {
    connection: &'a mut Connection,
    ignore_error_text: bool,
    wrong_type: Option<Fault>,
}

impl Trial<'_> {
    fn run(&mut self, case: &Case, bystander: &mut Connection) -> Result<(), Fault> {
        let Expectation { replies, end, .. } = &case.expectation;
        self.connection.send_pieces(&case.bytes, &case.cuts);
        replies.iter().try_for_each(|expected| self.expect_reply(expected))?;
        match end {
            End::Ready => {
                self.connection.send([&command!("ECHO", FENCE)]);
                self.expect_reply(&Expected::Exactly(Value::bulk(FENCE)))
            }
            End::Waiting => {
                // A server that waits on this connection alone is caught here.
                check_health(bystander)?;
                self.connection.finish_sending();
                self.expect_close("it waits for the rest")
            }
            End::Dropped => self.expect_close("it closes without a reply"),
            End::Refused(text) => {
                let reply = self.connection.receive();
                let error = reply.as_ref().ok().and_then(Value::as_error);
                if !error.is_some_and(|error| self.ignore_error_text || error == text) {
                    let kind = if reply == Err(Failure::Silent) { HANG } else { UNLIKE_REDIS };
                    let exact = Value::error(text).to_string();
                    return Err(Fault::new(kind, "a protocol error", &exact, &reply));
                }
                self.expect_close("it closes after the error")
            }
        }
    }

    fn expect_reply(&mut self, expected: &Expected) -> Result<(), Fault> {
        let reply = self.connection.receive();
        let is_error = reply.as_ref().is_ok_and(|value| value.as_error().is_some());
        let (class, exact) = match (expected, &reply) {
            (Expected::Exactly(value), Ok(got)) if got == value => return Ok(()),
            (Expected::Exactly(value), Ok(got)) if got.as_bytes() == value.as_bytes() => {
                let mut fault =
                    Fault::new(WRONG_TYPE, wire_type(value), &value.to_string(), &reply);
                fault.detail += &format!("\ntypes: {}", fault.symptom);
                self.wrong_type.get_or_insert(fault);
                return Ok(());
            }
            (Expected::AnyError, _) if is_error => return Ok(()),
            (Expected::Exactly(value), _) => ("a reply", value.to_string()),
            (Expected::AnyError, _) => ("an error", "an error".into()),
        };
        let kind = match reply {
            Err(Failure::Silent) => HANG,
            Err(Failure::Closed) => UNLIKE_REDIS,
            _ if is_error => UNLIKE_REDIS,
            _ => OUT_OF_STEP,
        };
        Err(Fault::new(kind, class, &exact, &reply))
    }

    fn expect_close(&mut self, what_redis_does: &str) -> Result<(), Fault> {
        let reply = self.connection.receive();
        let kind = match reply {
            Err(Failure::Closed) => return Ok(()),
            Err(Failure::Silent) => HANG,
            _ => UNLIKE_REDIS,
        };
        Err(Fault::new(kind, what_redis_does, what_redis_does, &reply))
    }
}

/// Fails unless the server still answers a client that has sent nothing odd.
pub(super) fn check_health(bystander: &mut Connection) -> Result<(), Fault> {
    let reply = bystander.call(&command!("ECHO", FENCE));
    let kind = match &reply {
        Ok(value) if value.as_str() == Some(FENCE) => return Ok(()),
        Err(Failure::Closed) => CRASH,
        Err(Failure::Silent) => HANG,
        _ => OUT_OF_STEP,
    };
    let detail = format!("then, to ECHO on another connection: {}", show(&reply));
    Err(Fault { kind, symptom: format!("{kind} on another connection"), detail })
}

fn show(reply: &Reply) -> String {
    match reply {
        Ok(value) => clip(&value.to_string().replace('\n', " ")),
        Err(failure) => format!("({failure})"),
    }
}
