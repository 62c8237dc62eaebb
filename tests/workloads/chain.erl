%% A known call chain whose second leaf is zlib: erl -run chain main SECONDS
-module(chain).
-export([main/1]).

wl_leaf(0, Sum) -> Sum;
wl_leaf(N, Sum) -> wl_leaf(N - 1, (Sum * 31 + N) rem 65521 rem 32749 rem 16381).

wl_native(Data) -> erlang:adler32(Data) band 255.

wl_middle(Data, Round) -> wl_leaf(800, Round) + wl_native(Data).

wl_outer(Data, Round) -> wl_middle(Data, Round) + 1.

loop(Data, End) ->
    case erlang:monotonic_time(millisecond) < End of
        true ->
            %% Reading the clock is slow on some hosts.
            wl_outer(Data, 1), wl_outer(Data, 2), wl_outer(Data, 3), wl_outer(Data, 4), wl_outer(Data, 5),
            loop(Data, End);
        false -> halt()
    end.

main([Seconds]) ->
    loop(binary:copy(<<"abcd">>, 8000), erlang:monotonic_time(millisecond) + 1000 * list_to_integer(Seconds)).
