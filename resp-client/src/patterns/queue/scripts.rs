//! The queue's steps, each of which runs on the server as one.
//!
//! A stream entry has the fields `id`, `deliveries` and `job`, and a delayed job is those three with
//! spaces between them. All workers read as one consumer. An entry's count of deliveries tells its
//! present worker from an earlier one.

use crate::Script;

/// Keys: delayed. Arguments: the job's ID, the job, the delay.
pub(super) static SCHEDULE: Script = Script::new(concat!(
    now!(),
    "redis.call('ZADD', KEYS[1], digits(now + ARGV[3] * 1000), ARGV[1] .. ' 0 ' .. ARGV[2])"
));

/// Keys: ready, delayed. Arguments: the lease.
///
/// Gives a job or null, the microseconds until the next is due, and the stream's last ID. It
/// removes before it adds, since a server that is out of memory lets a script go on once it has
/// written, and workers must be able to drain it.
pub(super) static TAKE: Script = Script::new(concat!(
    now!(),
    "local stale = redis.pcall('XPENDING', KEYS[1], 'workers', 'IDLE', ARGV[1], '-', '+', 1)
     if stale.err then
         if not string.find(stale.err, 'NOGROUP', 1, true) then return stale end
         redis.call('XGROUP', 'CREATE', KEYS[1], 'workers', 0, 'MKSTREAM')
     end
     for _, member in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', digits(now), 'LIMIT', 0, 100)) do
         local _, last, id, deliveries = string.find(member, '^(%S+) (%d+) ')
         redis.call('ZREM', KEYS[2], member)
         redis.call('XADD', KEYS[1], '*', 'id', id, 'deliveries', deliveries, 'job', member:sub(last + 1))
     end
     local entry, count
     if stale[1] then
         entry = redis.call('XCLAIM', KEYS[1], 'workers', 'worker', 0, stale[1][1])[1]
         count = stale[1][4] + 1
         if not entry then redis.call('XACK', KEYS[1], 'workers', stale[1][1]) end
     end
     if not entry then
         local new = redis.call('XREADGROUP', 'GROUP', 'workers', 'worker', 'COUNT', 1, 'STREAMS', KEYS[1], '>')
         entry, count = new and new[1][2][1], 1
     end
     if entry then
         local fields = entry[2]
         return {{entry[1], count, fields[2], (tonumber(fields[4]) or 0) + count, fields[6] or ''}, 0, entry[1]}
     end
     local next_due = redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES')[2]
     local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
     return {false, next_due and math.max(next_due - now, 0) or false, last and last[1] or '0-0'}"
));

/// Ends a script unless the entry and count in its first two arguments are still the caller's.
macro_rules! unless_taken_over {
    () => {
        "local pending = redis.call('XPENDING', KEYS[1], 'workers', ARGV[1], ARGV[1], 1)[1]
         if not pending or pending[4] ~= tonumber(ARGV[2]) then return false end
        "
    };
}

/// Keys: ready.
pub(super) static RENEW: Script = Script::new(concat!(
    unless_taken_over!(),
    "return #redis.call('XCLAIM', KEYS[1], 'workers', 'worker', 0, ARGV[1], 'JUSTID')"
));

/// Keys: ready. Arguments: the entry. It is done whoever has it by now.
pub(super) static FINISH: Script = Script::new(
    "redis.call('XACK', KEYS[1], 'workers', ARGV[1])
     redis.call('XDEL', KEYS[1], ARGV[1])",
);

/// Keys: ready, delayed. Further arguments: the job's ID, its deliveries, the job, the delay.
pub(super) static RETRY: Script = Script::new(concat!(
    now!(),
    unless_taken_over!(),
    "redis.call('ZADD', KEYS[2], digits(now + ARGV[6] * 1000), ARGV[3] .. ' ' .. ARGV[4] .. ' ' .. ARGV[5])
     redis.call('XACK', KEYS[1], 'workers', ARGV[1])
     redis.call('XDEL', KEYS[1], ARGV[1])"
));

/// Keys: ready, dead. Further arguments: the job's ID, its deliveries, the job, the reason.
pub(super) static GIVE_UP: Script = Script::new(concat!(
    unless_taken_over!(),
    "redis.call('XADD', KEYS[2], '*', 'id', ARGV[3], 'deliveries', ARGV[4], 'job', ARGV[5], 'reason', ARGV[6])
     redis.call('XACK', KEYS[1], 'workers', ARGV[1])
     redis.call('XDEL', KEYS[1], ARGV[1])"
));

/// Keys: ready, dead. Arguments: the letter's entry, the job's ID, the job.
pub(super) static REVIVE: Script = Script::new(
    "if redis.call('XRANGE', KEYS[2], ARGV[1], ARGV[1])[1] then
         redis.call('XADD', KEYS[1], '*', 'id', ARGV[2], 'deliveries', 0, 'job', ARGV[3])
         redis.call('XDEL', KEYS[2], ARGV[1])
     end",
);
