//! Passing the keyspace's notices on to everyone who cares about a write.

use std::mem;

use super::sessions::Scope;
use super::{ClientKey, Engine};
use crate::keyspace::{Class, Notice};

impl Engine {
    /// To be called whenever somebody starts to care about writes. A stop is noticed at the next write.
    pub(super) fn review_interest(&mut self) {
        let events = self.config.events;
        let are_published = events.by_key() || events.by_event() || events.by_field();
        self.keyspace.notices.set_wanted(are_published || self.sessions.awaits_writes());
    }

    /// For changes that no client's command made.
    #[inline]
    pub(super) fn pass_on_notices(&mut self) {
        self.pass_on_notices_of(None);
    }

    #[inline]
    pub(super) fn pass_on_notices_of(&mut self, writer: Option<ClientKey>) {
        if !self.keyspace.notices.is_empty() {
            self.hand_out_notices(writer);
        }
    }

    // Out of line, so that the check above costs a command no call.
    #[inline(never)]
    fn hand_out_notices(&mut self, writer: Option<ClientKey>) {
        let mut notices = mem::take(&mut self.keyspace.notices);
        for (place, notice) in notices.iter().enumerate() {
            if notice.is_write {
                self.sessions.break_watches(notice.database, notice.key);
                let has_expired = notice.class == Class::Expired || notice.event == "hexpired";
                self.sessions.invalidate(notice.key, writer.filter(|_| !has_expired));
            }
            if notice.wakes_waiters() {
                self.sessions.waiters.note_change(notice.database, notice.key);
            } else if notice.class == Class::Claimable {
                self.sessions.waiters.note_claimable(notice.database, notice.key);
            }
            self.publish_event(notice);
            if self.config.events.by_field() && self.config.events.include(notice.class) {
                self.publish_field_events(notice, notices.fields(place).collect());
            }
        }
        notices.clear();
        self.keyspace.notices = notices;
        self.review_interest();
    }

    fn publish_event(&mut self, Notice { database, key, class, event, .. }: Notice<&[u8]>) {
        let events = self.config.events;
        if !events.include(class) {
            return;
        }
        let channel =
            |prefix, name| [format!("__{prefix}@{database}__:").as_bytes(), name].concat();
        if events.by_key() {
            self.sessions.publish(Scope::Channel, &channel("keyspace", key), event.as_bytes());
        }
        if events.by_event() {
            self.sessions.publish(Scope::Channel, &channel("keyevent", event.as_bytes()), key);
        }
    }

    /// Publishes what Redis calls subkey events. A list of fields reads `1:a,2:bc`.
    fn publish_field_events(&mut self, notice: Notice<&[u8]>, fields: Vec<&[u8]>) {
        if fields.is_empty() {
            return;
        }
        let (events, key, event) = (self.config.events, notice.key, notice.event.as_bytes());
        let sized = |text: &[u8]| [format!("{}:", text.len()).as_bytes(), text].concat();
        let list = fields.iter().map(|field| sized(field)).collect::<Vec<_>>().join(&b',');
        let mut publish = |prefix: &str, name: &[&[u8]], message: &[&[u8]]| {
            let channel = [format!("__{prefix}@{}__:", notice.database).into(), name.concat()];
            self.sessions.publish(Scope::Channel, &channel.concat(), &message.join(&b'|'));
        };
        if events.has(b'S') {
            publish("subkeyspace", &[key], &[event, &list]);
        }
        if events.has(b'T') {
            publish("subkeyevent", &[event], &[&sized(key), &list]);
        }
        // A newline in the key would make this channel's name ambiguous.
        if events.has(b'I') && !key.contains(&b'\n') {
            for field in fields {
                publish("subkeyspaceitem", &[key, b"\n", field], &[event]);
            }
        }
        if events.has(b'V') {
            publish("subkeyspaceevent", &[event, b"|", key], &[&list]);
        }
    }
}
