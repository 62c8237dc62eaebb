# A known call chain whose second leaf is libc's memchr: chain.rb SECONDS
TEXT = ("a" * 1_000_000).b

def wl_leaf(round)
  sum = 0
  i = 0
  while i < 10_000
    sum = (sum * 31 + i + round) & 0xffff
    i += 1
  end
  sum
end

def wl_native(round) = (TEXT.index("b") || 0) + round
def wl_middle(round) = wl_leaf(round) + wl_native(round)
def wl_outer(round) = wl_middle(round) + 1

finish = Time.now + ARGV[0].to_f
round = 0
wl_outer(1) while (round += 1) % 50 != 0 || Time.now < finish
