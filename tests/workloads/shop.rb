# A known chain through each kind of frame. The tests know its lines: shop.rb MODE SECONDS
module Shop
  TEXT = ("a" * 4_000_000).b

  module Pricing
    def price(round)
      sum = 0
      i = 0
      sum = (sum * 31 + i + round) & 0xffff while (i += 1) < 40_000
      sum
    end
  end

  class Cart
    include Enumerable
    include Pricing

    def each(&block) = { first: 1 }.each_value(&block)

    def search_with_a_name_that_is_too_long_to_embed = TEXT.index("b") || 0

    def total(round)
      "round" =~ /ou/
      sum do |item|
        price(round + item) + search_with_a_name_that_is_too_long_to_embed
      end
    end

    def self.check_out(round) = new.total(round) + 1
  end

  def self.serve(round)
    (round..round).each_slice(1) { Cart.check_out(round) }
    round
  end
end

def run(seconds)
  finish = Time.now + seconds
  round = 0
  Shop.serve(round) while (round += 1) % 50 != 0 || Time.now < finish
end

seconds = ARGV[1].to_f
puts "started"
$stdout.flush
case ARGV[0]
when "plain" then run(seconds)
when "thread" then Thread.new { run(seconds) }.join
when "fiber" then Thread.new { Fiber.new { run(seconds) }.resume }.join
when "fork"
  $stdin.gets
  Process.wait(fork { run(seconds) })
end
