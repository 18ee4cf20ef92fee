-- KEYS: the records, and then the turn key of each.
-- ARGV: 1 if the writer has a turn; the length of its turn; its round trip; and for each record the
-- old value or '', the new value and its lifetime. All times are milliseconds.
-- Returns 0 if the records were written, or else how long to wait before loading them again.

-- No fleet queues for this long, so a later turn is a stray value.
local FURTHEST_TURN = 60000

local count, has_turn = #KEYS / 2, ARGV[1] == '1'
local length, round_trip = tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local values = redis.call('MGET', unpack(KEYS))

-- A turn key holds when it was written, and how long after that the last turn ends. So a clock that
-- steps back puts no turn further off than it was.
local is_stale, taken = false, 0
for i = 1, count do
    local value, expected = values[i] or '', ARGV[3 * i + 1]
    -- Another has just begun this record. When a fleet starts, all but one find that they must wait
    -- for its first reply, and turns for them would only hold up the report of that.
    if expected == '' and value ~= '' then return 1 end
    is_stale = is_stale or value ~= expected
    local written, span = string.match(values[count + i] or '', '^(%d+) (%d+)$')
    local left = written and span - math.max(now - written, 0) or 0
    if left <= FURTHEST_TURN then taken = math.max(taken, left) end
end

local function take_until(span)
    for i = 1, count do
        redis.call('SET', KEYS[count + i], string.format('%.0f %.0f', now, span), 'PX', span + 1)
    end
end

if is_stale or (taken > 0 and not has_turn) then
    -- The turn begins when the writer's next load arrives, which is a round trip after its wait.
    local wait = math.max(taken - round_trip, 1)
    take_until(wait + round_trip + length)
    return wait
end

for i = 1, count do
    redis.call('SET', KEYS[i], ARGV[3 * i + 2], 'PX', ARGV[3 * i + 3])
end
-- The last in line gives back the rest of its turn, or it would queue behind itself for ever.
if taken > 0 and taken <= length then take_until(0) end
return 0
