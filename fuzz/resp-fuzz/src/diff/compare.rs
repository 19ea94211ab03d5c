//! Finds the exchanges in which the servers disagree.

use std::time::Duration;

use resp_codec::{DoubleText, Value};

use super::difference::Difference;
use super::normalize::ErrorDetail;
use super::normalize::{Judge, children};
use super::session::Exchange;
use super::transcript::{Client, Step};

pub(super) fn differences(
    steps: &[Step],
    exchanges: &[Exchange],
    elapsed: Duration,
    errors: ErrorDetail,
) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut queues: [Vec<usize>; Client::ALL.len()] = Default::default();
    let mut previous = None;
    for Exchange { step, sent, replies } in exchanges {
        let [Ok(first), Ok(second)] = replies else {
            found.push(Difference {
                step: *step,
                sent: *sent,
                replies: replies.clone(),
                has_same_content: false,
            });
            break;
        };
        let Step { on, command } = &steps[*step];
        let queue = &mut queues[*on as usize];
        let mut parts = vec![(*step, first, second)];
        if matches!(first, Value::Simple(status) if &status[..] == b"QUEUED") {
            queue.push(*step);
        } else if command.is("exec") || (command.is("discard") && first.as_error().is_none()) {
            let queued = std::mem::take(queue);
            if let (Value::Array(first), Value::Array(second)) = (first, second)
                && first.len() == queued.len()
                && second.len() == queued.len()
            {
                parts = (0..queued.len()).map(|i| (queued[i], &first[i], &second[i])).collect();
            }
        }
        for (index, first, second) in parts {
            let before = previous.filter(|&(earlier, _)| earlier + 1 == index);
            let before = before.filter(|&(earlier, _): &(usize, _)| steps[earlier].on == *on);
            let before = before.map(|(earlier, reply)| (&steps[earlier].command, reply));
            let judge = Judge { step: &steps[index], before, elapsed, errors };
            if !judge.agree(first, second) {
                let witness = before.map(|(command, reply)| (command, untyped(reply)));
                let before = witness.as_ref().map(|(command, reply)| (*command, reply));
                let has_same_content =
                    Judge { before, ..judge }.agree(&untyped(first), &untyped(second));
                let replies = [Ok(first.clone()), Ok(second.clone())];
                found.push(Difference { step: index, sent: *sent, replies, has_same_content });
            }
            previous = Some((index, first));
        }
    }
    found
}

/// What a reply says, with one type for all that a client would read the same thing from.
fn untyped(value: &Value) -> Value {
    let value = value.without_attributes();
    if let Some(children) = children(value) {
        return Value::Array(children.into_iter().map(untyped).collect());
    }
    match value {
        Value::NullArray => Value::Null,
        Value::BlobError(text) => Value::Error(text.clone()),
        Value::Boolean(truth) => Value::Integer((*truth).into()),
        Value::Double(number) => untyped(&Value::bulk(DoubleText::new(*number).to_string())),
        _ => match (value.as_str().and_then(canonical_integer), value.as_bytes()) {
            (Some(number), _) => Value::Integer(number),
            (None, Some(bytes)) => {
                Value::bulk(shortest_digits(bytes).as_ref().map_or(bytes, String::as_bytes))
            }
            (None, None) => value.clone(),
        },
    }
}

/// Servers print a double in 17 digits or more, or in as few as tell it from its neighbours.
fn shortest_digits(bytes: &[u8]) -> Option<String> {
    let long = str::from_utf8(bytes).ok().filter(|text| text.len() > 16 && text.contains('.'))?;
    Some(DoubleText::new(long.parse().ok()?).to_string())
}

fn canonical_integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|number: &i64| number.to_string() == text)
}
