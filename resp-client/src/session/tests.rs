//! The state machine, with no socket and with time that the tests move.

use bytes::BytesMut;
use resp_codec::Decoder;

use super::traffic::MAX_IN_FLIGHT;
use super::*;

const SECOND: Duration = Duration::from_secs(1);
const SHARED: Policy = Policy {
    redial: Redial::Always,
    fails_fast: false,
    on_silence: OnSilence::Retire,
    is_subscriber: false,
};

struct Rig {
    session: Session,
    now: Instant,
    /// The latest one.
    link: LinkId,
}

impl Rig {
    fn unconnected(policy: Policy) -> Self {
        let settings = Settings { heartbeat: SECOND * 10, max_queued: 100, ..Settings::default() };
        let now = Instant::now();
        Self { session: Session::new(policy, &settings, Arc::default(), 1, now), now, link: 0 }
    }

    fn with(policy: Policy) -> Self {
        let mut rig = Self::unconnected(policy);
        rig.connect();
        rig
    }

    fn new() -> Self {
        Self::with(SHARED)
    }

    /// Waits out the pause before the next attempt.
    fn dial(&mut self) {
        self.now = self.now.max(self.session.dial_due().expect("it wants a link"));
        assert!(self.session.poll_dial(self.now));
    }

    fn connect(&mut self) {
        self.dial();
        self.link = self.session.handle_connected(self.now);
    }

    /// A name in lower case stands for a read.
    fn try_submit(&mut self, words: &str, replies: usize, seconds: u32) -> Result<CallId> {
        let may_leave_link = words.starts_with(char::is_lowercase);
        let terms = Terms { replies, deadline: self.now + SECOND * seconds, may_leave_link };
        let request = Request::of(Vec::from_iter(words.split(' ')));
        self.session.submit(request.encoded(), terms, Waker::noop())
    }

    fn submit(&mut self, words: &str, seconds: u32) -> CallId {
        self.try_submit(words, 1, seconds).unwrap()
    }

    /// The letters of the next batch.
    fn transmit(&mut self) -> String {
        let mut outgoing = Outgoing::default();
        self.session.poll_transmit(&mut outgoing, self.now);
        let slices = outgoing.slices();
        slices
            .iter()
            .flat_map(|it| it.to_vec())
            .map(char::from)
            .filter(char::is_ascii_alphabetic)
            .collect()
    }

    /// A space stands for a line's end.
    fn receive_on(&mut self, link: LinkId, replies: &str) -> Result<()> {
        let mut input = BytesMut::from(&*replies.replace(' ', "\r\n"));
        let frames = std::iter::from_fn(|| Decoder::new().decode_owned(&mut input).unwrap());
        self.session.handle_frames(link, &mut frames.collect(), self.now)
    }

    fn receive(&mut self, replies: &str) -> Result<()> {
        self.receive_on(self.link, replies)
    }

    fn pass(&mut self, seconds: u32) {
        self.now += SECOND * seconds;
        if self.now >= self.session.poll_timeout() {
            self.session.handle_timeout(self.now);
        }
    }

    fn cut(&mut self, kind: ErrorKind) {
        self.session.handle_link_failed(self.link, Error::new(kind, "cut"), self.now);
    }

    /// Whether there is an active link, and how many retired ones.
    fn links(&self) -> (bool, usize) {
        (self.session.active.is_some(), self.session.retired.len())
    }

    fn collect(&mut self, call: CallId) -> Mailbox {
        let mut mailbox = None;
        let poll = self.session.poll_answer(call, Waker::noop(), &mut mailbox);
        assert_eq!(poll.is_ready(), mailbox.is_some());
        mailbox
    }

    fn answer(&mut self, call: CallId) -> Result<Option<i64>, (ErrorKind, Outcome)> {
        match self.collect(call) {
            Some(Ok(Answer::One(reply))) => Ok(reply.frame().as_integer()),
            Some(Err(error)) => Err((error.kind(), error.outcome())),
            _ => panic!("no single answer yet"),
        }
    }
}

#[test]
fn a_cancelled_call_is_not_sent_or_keeps_its_place() {
    let mut rig = Rig::new();
    let [a, b, c] = ["A", "B", "C"].map(|name| rig.submit(name, 1));
    rig.session.cancel(a);
    assert_eq!(rig.transmit(), "BC");
    rig.session.cancel(b);
    rig.receive(":2 :3 ").unwrap();
    assert_eq!(rig.answer(c), Ok(Some(3)));
    assert_eq!(rig.session.calls.len(), 0);
    assert_eq!(rig.receive(":4 ").unwrap_err().kind(), ErrorKind::Protocol);
}

#[test]
fn short_and_long_requests_keep_their_order_whichever_are_cancelled() {
    let (mut random, mut rig) = (fastrand::Rng::with_seed(1), Rig::new());
    for _ in 0..200 {
        let mut wanted = Vec::new();
        for letter in 'A'..='Z' {
            let padding = "0".repeat([0, 7, 60, 500][random.usize(..4)]);
            wanted.push((letter, rig.submit(&format!("{letter} {padding}"), 1)));
            while !wanted.is_empty() && random.u8(..5) < 2 {
                rig.session.cancel(wanted.remove(random.usize(..wanted.len())).1);
            }
        }
        assert_eq!(rig.transmit(), String::from_iter(wanted.iter().map(|(letter, _)| letter)));
        for (number, (_, call)) in (0..).zip(wanted) {
            rig.receive(&format!(":{number} ")).unwrap();
            assert_eq!(rig.answer(call), Ok(Some(number)));
        }
        assert_eq!(rig.session.calls.len(), 0);
    }
}

#[test]
fn a_pipeline_gets_its_own_replies_however_they_are_grouped() {
    let frames = [":1 ", ":2 ", ":3 ", ":4 ", ":5 "];
    for per_read in 1..=frames.len() {
        let mut rig = Rig::new();
        let pipeline = rig.try_submit("A", 4, 1).unwrap();
        let next = rig.submit("B", 1);
        rig.transmit();
        frames.chunks(per_read).for_each(|read| rig.receive(&read.concat()).unwrap());

        let Some(Ok(Answer::Many(replies))) = rig.collect(pipeline) else { panic!("no replies") };
        let numbers = replies.iter().flatten().filter_map(|reply| reply.frame().as_integer());
        assert_eq!(Vec::from_iter(numbers), [1, 2, 3, 4]);
        assert_eq!(rig.answer(next), Ok(Some(5)));
    }
}

#[test]
fn a_timeout_says_whether_the_command_was_sent() {
    let mut rig = Rig::new();
    let sent = rig.submit("A", 1);
    rig.transmit();
    let [unsent, patient] = [rig.submit("B", 1), rig.submit("C", 5)];
    rig.pass(1);
    assert_eq!(rig.answer(sent), Err((ErrorKind::Timeout, Outcome::Unknown)));
    assert_eq!(rig.answer(unsent), Err((ErrorKind::Timeout, Outcome::NotSent)));
    assert_eq!(rig.transmit(), "C");
    rig.pass(4);
    assert_eq!(rig.answer(patient), Err((ErrorKind::Timeout, Outcome::Unknown)));
}

#[test]
fn only_unsent_commands_outlive_a_link_and_only_one_is_blamed_for_bad_bytes() {
    let mut rig = Rig::new();
    let [first, second] = ["A", "B"].map(|name| rig.submit(name, 1));
    rig.transmit();
    rig.submit("C", 1);
    rig.cut(ErrorKind::Protocol);
    assert_eq!(rig.answer(first), Err((ErrorKind::Protocol, Outcome::Unknown)));
    assert_eq!(rig.answer(second), Err((ErrorKind::Connection, Outcome::Unknown)));
    rig.connect();
    assert_eq!(rig.transmit(), "C");
}

#[test]
fn a_stalled_server_leaves_a_bounded_number_of_calls() {
    let mut rig = Rig::new();
    for _ in 0..3 * MAX_IN_FLIGHT {
        let call = rig.submit("A", 1);
        rig.transmit();
        rig.session.cancel(call);
    }
    assert_eq!(rig.session.calls.len(), MAX_IN_FLIGHT);
    let refusal = (0..=100).find_map(|_| rig.try_submit("A", 1, 1).err()).unwrap();
    assert_eq!((refusal.kind(), refusal.outcome()), (ErrorKind::QueueFull, Outcome::NotSent));
}

#[test]
fn a_quiet_link_is_pinged_and_given_up_after_two_heartbeats() {
    let mut rig = Rig::new();
    rig.pass(10);
    assert_eq!(rig.transmit(), "PING");
    rig.receive("+PONG ").unwrap();
    rig.pass(10);
    assert_eq!(rig.transmit(), "PING");
    rig.pass(9);
    assert_eq!(rig.links(), (true, 0));
    rig.pass(1);
    assert_eq!(rig.links(), (false, 0));
}

#[test]
fn a_silent_link_stays_for_its_patient_callers_while_new_calls_take_another() {
    let mut rig = Rig::new();
    let (hasty, patient, read) = (rig.submit("A", 10), rig.submit("B", 60), rig.submit("c", 60));
    rig.transmit();
    rig.pass(10);
    assert_eq!(rig.answer(hasty), Err((ErrorKind::Timeout, Outcome::Unknown)));
    let (old, later) = (rig.link, rig.submit("D", 10));
    rig.connect();
    assert_eq!((rig.transmit(), rig.links()), ("D".into(), (true, 1)));
    rig.receive(":4 ").unwrap();
    assert_eq!(rig.answer(later), Ok(Some(4)));

    rig.pass(1);
    assert_eq!(rig.answer(read), Err((ErrorKind::Connection, Outcome::Unknown)));
    rig.receive_on(old, ":1 :2 ").unwrap();
    assert_eq!((rig.answer(patient), rig.links()), (Ok(Some(2)), (true, 0)));
    assert_eq!(rig.session.calls.len(), 0);
}

#[test]
fn a_dropped_call_does_not_keep_a_silent_link() {
    let mut rig = Rig::new();
    let call = rig.submit("A", 600);
    rig.transmit();
    rig.session.cancel(call);
    rig.pass(10);
    assert_eq!(rig.links(), (false, 0));
}

#[test]
fn a_reply_that_trickles_in_costs_its_link_only_if_nobody_wants_it() {
    let mut rig = Rig::new();
    let call = rig.submit("A", 60);
    rig.transmit();
    rig.pass(1);
    rig.session.handle_partial_reply(rig.link, false, rig.now);
    assert_eq!(rig.links(), (true, 0));
    rig.session.cancel(call);
    rig.session.handle_partial_reply(rig.link, false, rig.now);
    assert_eq!(rig.links(), (false, 0));
}

#[test]
fn a_replica_answers_what_it_was_sent_and_is_left_at_most_once_a_second() {
    let mut rig = Rig::new();
    let sent = rig.submit("A", 1);
    rig.transmit();
    rig.session.reconnect("a replica", rig.now);
    rig.submit("B", 1);
    assert_eq!(rig.transmit(), "");
    rig.receive(":1 ").unwrap();
    assert_eq!((rig.answer(sent), rig.links()), (Ok(Some(1)), (false, 0)));
    rig.connect();
    rig.session.reconnect("a replica", rig.now);
    assert_eq!(rig.transmit(), "B");
}

#[test]
fn calls_wait_for_a_server_that_is_down_but_not_for_one_that_refuses_the_login() {
    let mut rig = Rig::unconnected(SHARED);
    let call = rig.submit("A", 60);
    let refusal = |text: &str| Error::server(text.as_bytes()).with_outcome(Outcome::NotSent);
    for error in [Error::new(ErrorKind::Connection, "down"), refusal("LOADING wait")] {
        rig.dial();
        rig.session.handle_dial_failed(error, rig.now);
        assert!(rig.collect(call).is_none());
    }
    rig.dial();
    rig.session.handle_dial_failed(refusal("WRONGPASS no"), rig.now);
    assert_eq!(rig.answer(call), Err((ErrorKind::Server, Outcome::NotSent)));
}

#[test]
fn each_kind_of_connection_dials_again_only_when_it_should() {
    let lose = |redial| {
        let mut rig = Rig::unconnected(Policy { redial, ..SHARED });
        let call = rig.submit("A", 1);
        rig.connect();
        rig.session.cancel(call);
        rig.cut(ErrorKind::Connection);
        assert_eq!(rig.session.dial_due().is_some(), redial == Redial::Always, "{redial:?}");
        rig
    };
    lose(Redial::Always);
    assert!(lose(Redial::Never).try_submit("A", 1, 1).is_err());
    let mut on_demand = lose(Redial::OnDemand);
    on_demand.submit("A", 1);
    on_demand.connect();
    let mut watched = lose(Redial::WhenPermitted);
    watched.session.permit_dial();
    watched.connect();
}

#[test]
fn an_unasked_confirmation_shifts_no_reply_of_a_subscriber() {
    let mut rig = Rig::with(Policy { is_subscriber: true, ..SHARED });
    rig.session.post(&Request::of(("SUNSUBSCRIBE", "a")));
    rig.session.post(&Request::of("PING"));
    let call = rig.submit("SSUBSCRIBE b", 1);
    rig.transmit();
    rig.receive("*3 +smessage +a +hi *3 +sunsubscribe +a :0 -MOVED *2 +pong + ").unwrap();
    rig.receive("*3 +sunsubscribe +c :0 ").unwrap();
    assert!(rig.collect(call).is_none());
    rig.receive("*3 +ssubscribe +b :1 ").unwrap();
    assert_eq!((rig.answer(call), rig.session.calls.len()), (Ok(None), 0));
}
