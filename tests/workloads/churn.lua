-- Loads modules of one shape, runs and drops them, and flushes their traces.
local template = [[
local function wl_leaf_N()
  local sum = 0
  for i = 1, 60000 do sum = (sum * 31 + i) % 65536 end
  return sum
end
local function wl_call_N()
  return wl_leaf_N() + 1
end
wl_call_N()
]]

local function wl_run(n)
  assert(load(template:gsub("N", n), "=module_" .. n))()
  collectgarbage()
  jit.flush()
end

print("started")
io.stdout:flush()
while true do wl_run(math.random(0, 3)) end
