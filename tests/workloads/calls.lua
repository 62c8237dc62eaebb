-- Known call chains: calls.lua ROUNDS_IN_LEAF. Each leaf has one chain of callers.
local ffi = require("ffi")
ffi.cdef([[
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
void *memchr(const void *, int, size_t);
]])

local rounds = tonumber(arg[1])
local buffer = ffi.new("char[?]", rounds * 100)
local numbers = ffi.new("int[2]")
local Cart = {}

local function wl_plain()
  local sum = 0
  for i = 1, rounds do sum = (sum * 31 + i) % 65536 end
  return sum
end

local function wl_tail()
  return wl_plain()
end

function Cart:total(...)
  return wl_tail() + select("#", ...)
end

local function wl_missing()
  local sum = 0
  for i = 1, rounds do sum = sum + math.sin(i) end
  return sum
end
local lazy = setmetatable({}, { __index = wl_missing })

local function wl_guarded()
  return lazy.price + 1
end

local function wl_inner()
  while true do
    local sum = 0
    for i = 1, rounds do sum = (sum * 33 + i) % 65536 end
    coroutine.yield(sum)
  end
end

local function wl_outer()
  local inner = coroutine.create(wl_inner)
  while true do coroutine.yield(coroutine.resume(inner)) end
end
local next_item = coroutine.wrap(wl_outer)

local function wl_replace()
  local sum = 0
  for i = 1, rounds do sum = (sum * 35 + i) % 65536 end
  return sum
end

local function wl_compare()
  local sum = 0
  for i = 1, rounds do sum = (sum * 37 + i) % 65536 end
  return sum
end
local compare = ffi.cast("int (*)(const void *, const void *)", wl_compare)

local function wl_sort()
  ffi.C.qsort(numbers, 2, 4, compare)
end
jit.off(wl_sort)

local function wl_search()
  for i = 1, 4 do ffi.C.memchr(buffer, i, rounds * 100) end
end

local function wl_round()
  Cart:total(1, 2)
  pcall(wl_guarded)
  next_item()
  string.gsub("a", ".", wl_replace)
  wl_sort()
  wl_search()
end
-- A trace would otherwise take these in, and leave them no frames.
for _, caller in ipairs({ wl_round, Cart.total, wl_guarded }) do jit.off(caller) end

print("started")
io.stdout:flush()
while true do wl_round() end
