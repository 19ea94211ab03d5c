//! `SHUTDOWN`

use super::prelude::*;
use crate::engine::Engine;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("shutdown", -1, ADMIN | ANYTIME | NO_MULTI | ALLOW_BUSY, shutdown)];

impl Engine {
    /// Syncs any append-only file, saves if there are `save` rules, and stops unless that fails.
    pub(crate) fn shut_down(&mut self) -> Outcome {
        self.save_for_shutdown(false)?;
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
    let is_modern = control.engine.config.encodings.compat.is_modern();
    let [mut save, mut no_save, mut now, mut force, mut abort] = [false; 5];
    while let Some(option) = args.keyword() {
        *match &*option {
            "SAVE" => &mut save,
            "NOSAVE" => &mut no_save,
            // It only skips the wait for replicas.
            "NOW" if is_modern => &mut now,
            "FORCE" if is_modern => &mut force,
            "ABORT" if is_modern => &mut abort,
            _ => return Err(Error::SYNTAX),
        } = true;
    }
    if (save && no_save) || (abort && (save || no_save || now || force)) {
        return Err(Error::SYNTAX);
    }
    if abort {
        return Err(Error::new("ERR No shutdown in progress."));
    }
    if !no_save {
        control.engine.check_no_script_runs()?;
        control
            .engine
            .save_for_shutdown(save)
            .or_else(|error| if force { Ok(()) } else { Err(error) })?;
    }
    control.engine.stop();
    Ok(())
}
