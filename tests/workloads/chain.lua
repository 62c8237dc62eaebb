-- A hot loop: chain.lua SECONDS
local function wl_leaf(round)
  local sum = 0
  for i = 1, 100000 do sum = (sum * 31 + i + round) % 65536 end
  return sum
end

while os.clock() < tonumber(arg[1]) do wl_leaf(1) end
