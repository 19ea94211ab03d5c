//! The file that says which nodes are primaries, once a failover or a new node has changed that.
//!
//! Without it a new start would make the first nodes primaries again, and their old data would
//! replace what their successors had stored. Its lines are a name and numbers:
//!
//! ```text
//! format 1
//! layout 3 1 0
//! primaries 1 2 3
//! ```
//!
//! `layout` is the settings `cluster`, `replicas` and `sentinels`, which decide the nodes' numbers.

use std::cell::RefCell;
use std::path::PathBuf;
use std::{fs, io};

use super::files;
use crate::config::{Config, MAX_NODES};
use crate::engine::NodeId;

const FILE_NAME: &str = "deployment.roles";

pub(super) struct Roles {
    path: Option<PathBuf>,
    /// The lines ahead of the primaries' numbers.
    heading: String,
    /// What a new start would now take.
    pub(super) primaries: RefCell<Vec<NodeId>>,
}

impl Roles {
    pub(super) fn new(config: &Config) -> Self {
        let layout = &config.layout;
        let (shards, sentinels) = (layout.shards.unwrap_or(0), layout.sentinels.unwrap_or(0));
        Self {
            path: config.snapshots.dir.as_ref().map(|dir| dir.join(FILE_NAME)),
            heading: format!(
                "format 1\nlayout {shards} {} {sentinels}\nprimaries",
                layout.replicas
            ),
            primaries: RefCell::new((0..layout.primaries() as u16).map(NodeId).collect()),
        }
    }

    pub(super) fn are_stored(&self) -> bool {
        self.path.is_some()
    }

    pub(super) fn load(&self, config: &Config) -> io::Result<()> {
        let Some(path) = self.path.as_ref().filter(|path| path.exists()) else { return Ok(()) };
        let text = fs::read_to_string(path).map_err(files::naming("cannot load", path))?;
        let primaries = self.parse(&text, config).ok_or_else(|| {
            let cause = format!(
                "cannot load {}: it is damaged, or from a deployment with other numbers of nodes. \
                 Without it the first nodes become primaries, whose files may be out of date",
                path.display()
            );
            io::Error::new(io::ErrorKind::InvalidData, cause)
        })?;
        self.primaries.replace(primaries);
        Ok(())
    }

    fn parse(&self, text: &str, config: &Config) -> Option<Vec<NodeId>> {
        let (mut words, layout) = (text.split_whitespace(), &config.layout);
        self.heading.split_whitespace().all(|word| words.next() == Some(word)).then_some(())?;
        let mut primaries = Vec::new();
        for word in words {
            let number = word.parse().ok().filter(|number| *number < MAX_NODES)?;
            let (id, sentinels) = (NodeId(number as u16), layout.data_nodes()..layout.nodes());
            (!sentinels.contains(&number) && !primaries.contains(&id))
                .then(|| primaries.push(id))?;
        }
        (primaries.len() == 1 || (layout.shards.is_some() && !primaries.is_empty()))
            .then_some(primaries)
    }

    /// If this fails, the next call tries again.
    pub(super) fn store(&self, primaries: Vec<NodeId>) -> io::Result<()> {
        let is_news = !primaries.is_empty() && primaries != *self.primaries.borrow();
        if let Some(path) = self.path.as_ref().filter(|_| is_news) {
            let numbers = String::from_iter(primaries.iter().map(|id| format!(" {}", id.0)));
            files::replace(path, format!("{}{numbers}\n", self.heading).as_bytes())?;
            self.primaries.replace(primaries);
        }
        Ok(())
    }
}
