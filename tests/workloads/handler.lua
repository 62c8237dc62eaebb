-- Answers a request in nginx. It works both before and after a yield.
local handler = {}
local text = string.rep("a", 200000)

local function wl_leaf()
  local sum = 0
  for i = 1, 100000 do sum = (sum * 31 + i) % 65536 end
  return sum
end

local function wl_price()
  return wl_leaf() + 1
end

local function wl_digest()
  return #ngx.md5(text)
end

function handler.serve()
  wl_price()
  ngx.sleep(0.001)
  ngx.say("served ", wl_price() + wl_digest())
end
-- A trace would otherwise take these in, and leave them no frames.
for _, caller in ipairs({ handler.serve, wl_price, wl_digest }) do jit.off(caller) end

return handler
