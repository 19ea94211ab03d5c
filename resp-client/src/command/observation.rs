//! A call's span and its reports to the user's hook. While neither is wanted, it costs two tests.

use std::sync::Arc;
use std::time::Instant;

use tracing::field::Empty;
use tracing::{Level, Span};

use crate::address::Address;
use crate::error::{Error, Outcome};
use crate::hooks::Completion;
use crate::request::{LastNode, Request};
use crate::shared::Shared;
use crate::sync::lock;

/// Dropping it before its [`end`](Self::end) reports a cancellation.
pub(crate) struct Observation {
    shared: Arc<Shared>,
    span: Span,
    start: Instant,
    /// Those that are still to be reported.
    commands: Vec<(String, LastNode)>,
}

/// How a call was made.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Command,
    Pipeline,
    Transaction,
}

/// A span with the fields of OpenTelemetry's conventions for Redis, but for the query's text.
macro_rules! span {
    ($name:literal, $operation:expr, $shared:expr, $($more:tt)*) => {
        tracing::debug_span!(
            $name,
            $($more)*,
            otel.name = $operation,
            otel.kind = "client",
            db.system.name = "redis",
            db.operation.name = $operation,
            db.namespace = %$shared.settings.database,
            server.address = Empty,
            server.port = Empty,
            otel.status_code = Empty,
            db.response.status_code = Empty,
            "error.type" = Empty,
        )
    };
}

impl Observation {
    #[inline]
    pub(crate) fn begin(
        shared: &Arc<Shared>,
        requests: &mut [Request],
        form: Form,
    ) -> Option<Box<Self>> {
        let is_wanted =
            shared.settings.hooks.on_command.is_some() || tracing::span_enabled!(Level::DEBUG);
        is_wanted.then(|| Self::new(shared, requests, form))
    }

    #[cold]
    fn new(shared: &Arc<Shared>, requests: &mut [Request], form: Form) -> Box<Self> {
        let commands = Vec::from_iter(requests.iter_mut().filter(|it| !it.is_idle()).map(|it| {
            (it.name().to_ascii_uppercase(), it.rare().last_node.insert(Arc::default()).clone())
        }));
        let first = commands.first().map_or("", |(name, _)| name);
        let is_uniform = commands.iter().all(|(name, _)| name == first);
        let batch = |kind: &str, atomic: bool| {
            let name = if is_uniform { format!("{kind} {first}") } else { kind.into() };
            let commands = commands.len();
            span!(
                "pipeline",
                name.trim_end(),
                shared,
                commands,
                atomic,
                db.operation.batch.size = commands
            )
        };
        let span = match form {
            Form::Command => span!("command", first, shared, name = first),
            Form::Pipeline => batch("PIPELINE", false),
            Form::Transaction => batch("MULTI", true),
        };
        Box::new(Self { shared: shared.clone(), span, start: shared.env.now(), commands })
    }

    /// Takes the error of each command that was sent, or `None` for its success.
    #[cold]
    pub(crate) fn end(mut self, errors: impl IntoIterator<Item = Option<Error>>) {
        let errors = Vec::from_iter(errors);
        if let Some(error) = errors.iter().flatten().next() {
            self.record_failure(error);
        }
        self.report(|index| {
            let error = errors.get(index).and_then(Option::as_ref);
            (error.map_or(Outcome::Ran, Error::outcome), error)
        });
    }

    /// Leaves out the text, in which the server may quote an argument.
    fn record_failure(&self, error: &Error) {
        let (kind, outcome, code) = (error.kind(), error.outcome(), error.code());
        self.span.record("otel.status_code", "ERROR");
        self.span.record("db.response.status_code", code);
        self.span.record("error.type", code.unwrap_or(&format!("{kind:?}")));
        tracing::debug!(parent: &self.span, ?kind, ?outcome, code, "failed");
    }

    fn report<'a>(&mut self, fate: impl Fn(usize) -> (Outcome, Option<&'a Error>)) {
        let duration = self.shared.env.now().saturating_duration_since(self.start);
        let commands = std::mem::take(&mut self.commands);
        let nodes = Vec::from_iter(commands.iter().map(|(_, node)| lock(node).take()));
        match nodes.first().filter(|first| nodes.iter().all(|node| node == *first)) {
            Some(Some(Address::Tcp { host, port })) => {
                self.span.record("server.address", &**host).record("server.port", port);
            }
            Some(Some(path)) => _ = self.span.record("server.address", path.to_string()),
            _ => {}
        }
        let Some(hook) = &self.shared.settings.hooks.on_command else { return };
        for (index, ((name, _), node)) in commands.iter().zip(&nodes).enumerate() {
            let (outcome, error) = fate(index);
            hook(&Completion { name, node: node.as_ref(), duration, outcome, error });
        }
    }
}

impl Drop for Observation {
    fn drop(&mut self) {
        self.report(|_| (Outcome::Unknown, None));
    }
}
