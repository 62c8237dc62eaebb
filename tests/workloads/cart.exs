# A known call chain in Elixir.
defmodule Shop.Cart do
  def price(0, sum), do: sum
  def price(n, sum), do: price(n - 1, rem(sum * 31 + n, 65521))

  def empty?(items), do: {Enum.map(items, fn item -> price(100_000, item) + 1 end)}

  def serve do
    empty?([1])
    serve()
  end
end

File.write!("ready", "")
Shop.Cart.serve()
