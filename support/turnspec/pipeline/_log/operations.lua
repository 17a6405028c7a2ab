-- Every change to Redis, each of them atomic. Called with: prefix, operation, arguments.
--
--   format               the version of all that follows
--   run:{id}             hash: what was submitted, and state (queued, running, ended, stored) and owner
--   run:{id}:events      stream, never trimmed; event n has the id 0-n
--   thread:{id}:queue    list of runs with no ending; only the first may run
--   thread:{id}:unstored sorted set of runs by position, less those that were replaced
--   thread:{id}:replaces sorted set of unstored runs by the first position that they replace
--   thread:{id}:logs     sorted set of runs by when their logs expire
--   changed              sorted set of threads by when they were last cut or had a call answered, for a minute
--   ready                list of runs at the front of their threads
--   claim:{owner}:{n}    list of the runs that a worker's latest claim took
--   waiting              set of runs that no worker has taken
--   leases               sorted set of running runs by deadline
--   unstored             sorted set of ended runs by when to try storing them
--   threads              sorted set of the nameless user's threads that have unstored runs, by position
--   threads:{user}       the same for a user with a name
--   refused              hash of the store's reasons for refusing runs, since it last took one
--   stored               sorted set of stored runs by when their logs expire
--   workers              sorted set of workers by deadline
--
-- Only a run's owner can append to it, and appending the ending removes the owner. That is why a run has
-- one ending and nothing after it, whoever crashes, freezes or repeats a call.
--
-- When Redis is at its maxmemory, new runs are refused and running ones wait. All that leads to memory being
-- freed carries on: ending a run from outside, storing it, and dropping its log.

local prefix = ARGV[1] .. ':'
local call = redis.call
local FORMAT = 2
local CHANGES_MS = 60000
local INLINE_BYTES = 8192
local DELTA = '_delta","payload":{' -- no text can hold it, since its quotes would be escaped
local op = {}

local function run_key(run) return prefix .. 'run:' .. run end
local function log_key(run) return prefix .. 'run:' .. run .. ':events' end
local function thread_key(thread, part) return prefix .. 'thread:' .. thread .. ':' .. part end
local function threads_key(user) return prefix .. (user == '' and 'threads' or 'threads:' .. user) end
local function user_of(run) return call('HGET', run_key(run), 'user') or '' end
-- Listeners also look for themselves, so a refused message must not leave a change half made.
local function signal(word) redis.pcall('PUBLISH', prefix .. 'signals', word) end
local function announce(run, message) redis.pcall('PUBLISH', prefix .. 'run:' .. run .. ':live', message) end

-- Neither changes anything. Redis holds only a script's first write to its maxmemory, and never a deletion.
local function require_room() call('SET', prefix .. 'nothing', '', 'XX') end
local function even_when_full() call('DEL', prefix .. 'nothing') end

local function microseconds()
  local time = call('TIME')
  return time[1] * 1000000 + time[2]
end

local function now() return math.floor(microseconds() / 1000) end

local function add_entry(run, number, event, summary, private)
  local fields = {'event', event}
  if summary ~= '' then fields[3], fields[4] = 'summary', summary end
  if private ~= '' then fields[#fields + 1], fields[#fields + 2] = 'private', private end
  call('XADD', log_key(run), '0-' .. number, unpack(fields))
end

local function wake_next(thread)
  local run = call('LINDEX', thread_key(thread, 'queue'), 0)
  if run then
    call('RPUSH', prefix .. 'ready', run)
    signal('ready')
  end
end

local function leave_queue(run, thread)
  local queue = thread_key(thread, 'queue')
  local was_first = call('LINDEX', queue, 0) == run
  call('LREM', queue, 1, run)
  call('ZREM', prefix .. 'leases', run)
  call('SREM', prefix .. 'waiting', run)
  if was_first then wake_next(thread) end
end

local function leave_unstored(run, thread)
  call('ZREM', prefix .. 'unstored', run)
  call('HDEL', prefix .. 'refused', run)
  call('ZREM', thread_key(thread, 'unstored'), run)
  call('ZREM', thread_key(thread, 'replaces'), run)
  if call('EXISTS', thread_key(thread, 'unstored')) == 0 then call('ZREM', threads_key(user_of(run)), thread) end
end

local function take(run, owner, lease_ms)
  call('HSET', run_key(run), 'state', 'running', 'owner', owner)
  call('ZADD', prefix .. 'leases', now() + lease_ms, run)
  call('SREM', prefix .. 'waiting', run)
end

function op.position()
  even_when_full()
  local position = math.max(microseconds(), (call('GET', prefix .. 'clock') or 0) + 1)
  call('SET', prefix .. 'clock', position, 'PX', 60000)
  return position
end

local function note_change(thread, position)
  call('ZREMRANGEBYSCORE', prefix .. 'changed', 0, position - CHANGES_MS * 1000)
  call('ZADD', prefix .. 'changed', position, thread)
  call('PEXPIRE', prefix .. 'changed', CHANGES_MS)
end

local function may_have_changed(thread, since)
  local forgotten = microseconds() - CHANGES_MS * 1000
  return tonumber(call('ZSCORE', prefix .. 'changed', thread) or forgotten) > tonumber(since)
end

-- Every run of a thread has one user, so the run whose log lasts longest answers for all.
function op.user_of_thread(thread)
  local run = call('ZRANGE', thread_key(thread, 'logs'), -1, -1)[1]
  return run ~= nil and call('HGET', run_key(run), 'thread') == thread and user_of(run)
end

-- The spans of positions that a thread's unstored runs replace.
local function replaced(thread)
  local runs, spans = call('ZRANGE', thread_key(thread, 'replaces'), 0, -1, 'WITHSCORES'), {}
  for at = 1, #runs, 2 do
    local position = call('HGET', run_key(runs[at]), 'position')
    if position then spans[#spans + 1] = {runs[at + 1], position} end
  end
  return spans
end

-- Takes any number of threads.
function op.replaced()
  local found = {}
  for at = 3, #ARGV do found[at - 2] = replaced(ARGV[at]) end
  return found
end

-- Both at one moment, so that no page shows a run beside the one that replaces it.
function op.unstored_page(thread, top, limit)
  local runs = call('ZREVRANGEBYSCORE', thread_key(thread, 'unstored'), top, 0, 'WITHSCORES', 'LIMIT', 0, limit)
  return {runs, replaced(thread)}
end

-- Then the user, the first position that the run replaces, the position from before it was checked against its
-- thread, and its first entries as event, summary and private.
function op.submit(run, thread, record, request, max_waiting)
  local user, replaces_from, checked_at = ARGV[8], ARGV[9], ARGV[10]
  if (op.user_of_thread(thread) or user) ~= user then return 'foreign' end
  if call('EXISTS', run_key(run)) == 1 then return 'known' end
  if checked_at ~= '' and may_have_changed(thread, checked_at) then return 'changed' end
  if call('SCARD', prefix .. 'waiting') >= tonumber(max_waiting) then return 'full' end
  require_room()
  local position = op.position()
  if checked_at ~= '' then note_change(thread, position) end
  call('DEL', log_key(run))
  call('HSET', run_key(run), 'record', record, 'request', request, 'thread', thread, 'position', position,
    'state', 'queued', 'user', user)
  for at = 11, #ARGV, 3 do add_entry(run, (at - 8) / 3, ARGV[at], ARGV[at + 1], ARGV[at + 2]) end
  call('SADD', prefix .. 'waiting', run)
  call('ZADD', threads_key(user), 'NX', position, thread)
  if replaces_from ~= '' then
    call('ZREMRANGEBYSCORE', thread_key(thread, 'unstored'), replaces_from, '+inf')
    call('ZADD', thread_key(thread, 'replaces'), replaces_from, run)
  end
  call('ZADD', thread_key(thread, 'unstored'), position, run)
  call('ZADD', thread_key(thread, 'logs'), '+inf', run)
  call('PERSIST', thread_key(thread, 'logs'))
  if call('RPUSH', thread_key(thread, 'queue'), run) == 1 then wake_next(thread) end
  return 'accepted'
end

function op.claim(owner, number, most, lease_ms, keep_ms)
  local claims, claimed = prefix .. 'claim:' .. owner .. ':', {}
  local function give(run)
    take(run, owner, lease_ms)
    claimed[#claimed + 1] = call('HMGET', run_key(run), 'record', 'position', 'request')
  end
  call('DEL', claims .. (number - 1))
  for _, run in ipairs(call('LRANGE', claims .. number, 0, -1)) do -- repeated after a lost reply
    if call('HGET', run_key(run), 'owner') == owner then give(run) end
  end
  while #claimed < tonumber(most) do
    local run = call('LPOP', prefix .. 'ready')
    if not run then break end
    local state, thread = unpack(call('HMGET', run_key(run), 'state', 'thread'))
    if state == 'queued' and call('LINDEX', thread_key(thread, 'queue'), 0) == run then
      give(run)
      call('RPUSH', claims .. number, run)
      call('PEXPIRE', claims .. number, lease_ms + keep_ms)
    end
  end
  return claimed
end

local function append(run, owner, number, ending, event, summary, private)
  if call('HGET', run_key(run), 'owner') ~= owner then return false end
  local length = call('XLEN', log_key(run))
  if tonumber(number) <= length then return true end -- repeated after a lost reply
  if tonumber(number) > length + 1 then return false end -- Redis has lost entries
  add_entry(run, number, event, summary, private)
  announce(run, number .. ' ' .. ending .. ' ' .. (summary == '' and #event <= INLINE_BYTES and event or ''))
  if ending == '1' then
    call('HSET', run_key(run), 'state', 'ended')
    call('HDEL', run_key(run), 'owner', 'request')
    leave_queue(run, call('HGET', run_key(run), 'thread'))
    call('ZADD', prefix .. 'unstored', now(), run)
    signal('store')
  end
  return true
end

-- Entries of any runs, seven arguments each. Gives the runs that were refused. A damaged run spoils no other,
-- and any other error is Redis's own trouble, which the caller waits out.
function op.append()
  local refused = {}
  for at = 3, #ARGV, 7 do
    local ran, written = pcall(append, unpack(ARGV, at, at + 6))
    local failure = not ran and (type(written) == 'table' and written.err or written)
    if failure and not (failure:find('WRONGTYPE') or failure:find('The ID specified')) then
      return redis.error_reply(failure)
    end
    if not (ran and written) then refused[#refused + 1] = ARGV[at] end
  end
  return refused
end

function op.append_even_when_full()
  even_when_full()
  return op.append()
end

-- Takes a run from its owner in order to end it: at once to cancel it, else only if its lease is over.
function op.seize(run, owner, lease_ms, cancel)
  even_when_full()
  local state = call('HGET', run_key(run), 'state')
  if state ~= 'queued' and state ~= 'running' then
    call('ZREM', prefix .. 'leases', run)
    return false
  end
  if cancel == '1' then
    call('HSET', run_key(run), 'cancelled', 1)
  elseif tonumber(call('ZSCORE', prefix .. 'leases', run) or math.huge) > now() then
    return false
  end
  take(run, owner, lease_ms)
  signal('stop ' .. run)
  return call('HEXISTS', run_key(run), 'cancelled')
end

-- Then the runs that the worker believes it owns. Gives those it has lost, and anyone's expired runs.
function op.heartbeat(owner, lease_ms, taking_runs)
  even_when_full()
  local time, lost = now(), {}
  for at = 6, #ARGV do
    if call('HGET', run_key(ARGV[at]), 'owner') == owner then
      call('ZADD', prefix .. 'leases', time + lease_ms, ARGV[at])
    else
      lost[#lost + 1] = ARGV[at]
    end
  end
  call('ZADD', prefix .. 'workers', taking_runs == '1' and time + lease_ms or 0, owner)
  call('ZREMRANGEBYSCORE', prefix .. 'workers', 0, time)
  return {lost, call('ZRANGEBYSCORE', prefix .. 'leases', 0, time, 'LIMIT', 0, 256)}
end

-- Fails unless Redis would take a run. Gives the number of workers, and why the store refuses runs, if it does.
function op.health()
  require_room()
  -- A killed worker's subscription ends at once; a frozen one's heartbeat runs out.
  local listening = call('PUBSUB', 'NUMSUB', prefix .. 'signals')[2]
  local workers = math.min(listening, call('ZCOUNT', prefix .. 'workers', now(), '+inf'))
  return {workers, call('HSCAN', prefix .. 'refused', 0, 'COUNT', 100)[2][2] or ''}
end

-- Gives the log's length, whether it has its ending, the last entry looked at, entries until they pass
-- max_bytes, and the run's position. The view `landmarks` is `private` without the deltas.
function op.read(run, after, view, max_bytes)
  local length = call('XLEN', log_key(run))
  local state, position = unpack(call('HMGET', run_key(run), 'state', 'position'))
  if length == 0 or not state then return false end
  local page, room, number, at_once = {}, tonumber(max_bytes), tonumber(after), 1
  while number < length and room > 0 do
    local entries = call('XRANGE', log_key(run), '0-' .. (number + 1), '+', 'COUNT', at_once)
    if #entries == 0 then return redis.error_reply('ERR the log has lost entries') end
    -- Deltas are small and come in long rows. What follows anything else may be huge, so it is taken alone.
    at_once = math.min(4 * at_once, 32)
    for _, entry in ipairs(entries) do
      local fields = entry[2]
      local event = view == 'summary' and fields[3] == 'summary' and fields[4] or fields[2]
      local is_delta = event:find(DELTA, 1, true)
      if not is_delta then at_once = 1 end
      if view ~= 'landmarks' or not is_delta then
        page[#page + 1] = event
        if view == 'private' or view == 'landmarks' then
          page[#page + 1] = fields[#fields - 1] == 'private' and fields[#fields] or ''
        end
      end
      number, room = number + 1, room - #event
      if room <= 0 then break end
    end
  end
  return {length, (state == 'ended' or state == 'stored') and 1 or 0, number, page, position}
end

function op.claim_unstored(most, lease_ms)
  even_when_full()
  local runs = call('ZRANGEBYSCORE', prefix .. 'unstored', 0, now(), 'LIMIT', 0, most)
  for _, run in ipairs(runs) do call('ZADD', prefix .. 'unstored', now() + lease_ms, run) end
  return runs
end

-- Gives the wait in milliseconds, which doubles with each failure.
function op.postpone_storing(run, first_ms, longest_ms, refusal)
  even_when_full()
  if call('EXISTS', run_key(run)) == 0 then
    call('ZREM', prefix .. 'unstored', run)
    call('HDEL', prefix .. 'refused', run)
    return 0
  end
  -- A run that goes on being refused while others are stored says nothing about the store, so it counts once.
  if refusal ~= '' and call('ZSCORE', prefix .. 'unstored', run) then
    if call('HSETNX', run_key(run), 'refused', 1) == 1 then call('HSET', prefix .. 'refused', run, refusal) end
  end
  local wait = math.min(first_ms * 2 ^ (call('HINCRBY', run_key(run), 'failures', 1) - 1), tonumber(longest_ms))
  call('ZADD', prefix .. 'unstored', 'XX', now() + wait, run)
  return wait
end

function op.mark_stored(run, position, keep_ms)
  local thread, known_position = unpack(call('HMGET', run_key(run), 'thread', 'position'))
  if known_position ~= position then return end -- deleted meanwhile
  local logs = thread_key(thread, 'logs')
  even_when_full()
  call('DEL', prefix .. 'refused')
  call('HSET', run_key(run), 'state', 'stored')
  leave_unstored(run, thread)
  announce(run, '')
  call('PEXPIRE', run_key(run), keep_ms)
  call('PEXPIRE', log_key(run), keep_ms)
  call('ZREMRANGEBYSCORE', logs, 0, now() - 1000)
  call('ZADD', logs, now() + keep_ms, run)
  if call('EXISTS', thread_key(thread, 'unstored')) == 0 then call('PEXPIRE', logs, keep_ms) end
  call('ZREMRANGEBYSCORE', prefix .. 'stored', 0, now())
  call('ZADD', prefix .. 'stored', now() + keep_ms, run)
  call('PEXPIRE', prefix .. 'stored', keep_ms)
end

-- Drops the oldest logs of stored runs, whose streams can be rebuilt. Gives 0 once there are none.
function op.make_room(most)
  local oldest = call('ZPOPMIN', prefix .. 'stored', most)
  for at = 1, #oldest, 2 do
    local run = oldest[at]
    local state, thread = unpack(call('HMGET', run_key(run), 'state', 'thread'))
    if state == 'stored' then
      call('ZREM', thread_key(thread, 'logs'), run)
      call('DEL', run_key(run), log_key(run))
    end
  end
  return #oldest
end

function op.delete_thread(thread, through)
  note_change(thread, op.position())
  for _, run in ipairs(call('ZRANGE', thread_key(thread, 'logs'), 0, -1)) do
    local owning_thread, position = unpack(call('HMGET', run_key(run), 'thread', 'position'))
    if owning_thread ~= thread then
      call('ZREM', thread_key(thread, 'logs'), run)
    elseif tonumber(position) <= tonumber(through) then
      leave_queue(run, thread)
      leave_unstored(run, thread)
      call('ZREM', thread_key(thread, 'logs'), run)
      call('ZREM', prefix .. 'stored', run)
      call('UNLINK', run_key(run), log_key(run))
      signal('stop ' .. run)
      announce(run, '')
    end
  end
end

-- Asked each time, since a newer release may take the keys over while this one runs.
local format = tonumber(call('GET', prefix .. 'format'))
if format and format > FORMAT then
  return redis.error_reply('ERR the log is in format ' .. format .. ', and this release reads up to ' .. FORMAT ..
    ': upgrade turnspec')
elseif format ~= FORMAT and (ARGV[2] == 'submit' or ARGV[2] == 'heartbeat') then
  -- Format 2 only adds keys and fields, so what format 1 left is read as it is.
  -- A Redis that is out of memory must still renew leases.
  redis.pcall('SET', prefix .. 'format', FORMAT)
end

return op[ARGV[2]](unpack(ARGV, 3, math.min(#ARGV, 7)))
