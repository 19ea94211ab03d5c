//! `SHUTDOWN`

use super::prelude::*;
use crate::config::Shutdown;
use crate::engine::Engine;

pub(super) const COMMANDS: &[Command] = &[Command::new("shutdown", shutdown)];

impl Engine {
    /// Syncs any append-only file, saves if there are `save` rules, and stops unless that fails.
    /// The options can change each of those.
    pub(crate) fn shut_down(&mut self, options: Shutdown) -> Outcome {
        if !options.no_save {
            let saved = self.save_for_shutdown(options.save);
            saved.or_else(|error| if options.force { Ok(()) } else { Err(error) })?;
        }
        self.stop();
        Ok(())
    }

    fn save_for_shutdown(&mut self, is_asked: bool) -> Outcome {
        let failed = |cause| Error::from(format!("ERR Errors trying to SHUTDOWN: {cause}"));
        self.secure_file().map_err(failed)?;
        if !is_asked && !self.config.snapshots.are_automatic() {
            return Ok(());
        }
        // A snapshot must not hold half of what a script does.
        self.check_no_script_runs()?;
        self.save().map_err(failed)
    }

    /// Closes every client behind the replies that it is owed, and has the host stop.
    fn stop(&mut self) {
        self.pass_on_effects(true);
        self.close_file();
        self.sessions
            .clients
            .keys()
            .into_iter()
            .for_each(|key| self.sessions.close_after_output(key));
        // A stopped engine may be kept for a restart, and must not save meanwhile.
        self.config.snapshots.rules.clear();
        self.host.stop();
    }
}

/// Its success has no reply.
fn shutdown(control: &mut Control, mut args: Args) -> Outcome {
    let (mut options, mut abort) = (Shutdown::default(), false);
    while let Some(option) = args.keyword() {
        *match &*option {
            _ if !control.spec.has_option(&option) => return Err(Error::SYNTAX),
            "SAVE" => &mut options.save,
            "NOSAVE" => &mut options.no_save,
            "NOW" => &mut options.now,
            "FORCE" => &mut options.force,
            "ABORT" => &mut abort,
            other => return Err(format!("ERR SHUTDOWN {other} is not supported").into()),
        } = true;
    }
    if (options.save && options.no_save) || (abort && options != Shutdown::default()) {
        return Err(Error::SYNTAX);
    } else if abort {
        return Err(Error::new("ERR No shutdown in progress."));
    } else if !options.no_save {
        control.engine.check_no_script_runs()?;
    }
    control.engine.shut_down(options)
}
