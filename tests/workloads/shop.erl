%% Known call chains: erl -run shop main MODE. Each call is followed by work, so none is a tail call.
-module(shop).
-export([main/1]).

price(0, Sum) -> Sum;
price(N, Sum) -> price(N - 1, (Sum * 31 + N) rem 65521 rem 32749 rem 16381).

checksum(Data) -> erlang:adler32(Data) band 255.

search(Buffer) -> {prim_buffer:find_byte_index(Buffer, $z)}.

collect(Live) -> erlang:garbage_collect(), hd(Live).

%% Comparing calls a light helper, which keeps the stack's pointer in a register.
compare(0, Left, Right) -> {Left =:= Right};
compare(Depth, Left, Right) -> {compare(Depth - 1, Left, Right)}.

total({Data, Buffer, Left, Right}) ->
    Price = price(8000, 1),
    Sum = checksum(Data),
    Found = search(Buffer),
    Same = compare(3, Left, Right),
    {Price, Sum, Found, Same, collect(Left)}.

serve(Stock) ->
    total(Stock),
    serve(Stock).

stock() ->
    Buffer = prim_buffer:new(),
    prim_buffer:write(Buffer, [binary:copy(<<"a">>, 1000000)]),
    {binary:copy(<<"abcd">>, 30000), Buffer, nest(), nest()}.

nest() -> [{N} || N <- lists:seq(1, 2000)].

forever(Work) -> Work(), forever(Work).

await(File) -> {file:read(File, 1)}.

%% The modules have one size, so that each takes the place of another.
generate(N) ->
    Text = lists:flatten(string:replace("-module(gen_#). -export([work_#/1]). "
                                        "work_#(0) -> 0; work_#(K) -> work_#(K - 1).",
                                        "#", integer_to_list(N), all)),
    {ok, Tokens, _} = erl_scan:string(Text),
    {ok, Module, Code} = compile:forms(forms(Tokens)),
    {Module, Code}.

forms([]) -> [];
forms(Tokens) ->
    {Form, [Dot | Rest]} = lists:splitwith(fun(Token) -> element(1, Token) =/= dot end, Tokens),
    {ok, Parsed} = erl_parse:parse_form(Form ++ [Dot]),
    [Parsed | forms(Rest)].

call_1(K) -> {gen_1:work_1(K)}.
call_2(K) -> {gen_2:work_2(K)}.
call_3(K) -> {gen_3:work_3(K)}.

visit({Call, {Module, Code}}, Run) ->
    {module, _} = erlang:load_module(Module, Code),
    Run(Call),
    true = erlang:delete_module(Module),
    code:purge(Module).

until_file(Name, Work) ->
    Work(),
    element(1, prim_file:read_file_info(Name)) =:= ok orelse until_file(Name, Work).

ready() -> io:format("started~n").

main(["plain"]) ->
    Stock = stock(),
    ready(),
    spawn(fun() -> serve(Stock) end);
main(["deep"]) ->
    {Left, Right} = {nest(), nest()},
    ready(),
    forever(fun() -> compare(2000, Left, Right), erlang:yield() end);
main(["wait"]) ->
    {ok, File} = file:open("pipe", [read, raw]),
    ready(),
    {await(File)};
main(["churn"]) ->
    Modules = [{fun call_1/1, generate(1)}, {fun call_2/1, generate(2)}, {fun call_3/1, generate(3)}],
    ready(),
    visit(hd(Modules), fun(Call) -> until_file("go", fun() -> Call(1000000) end) end),
    forever(fun() -> [visit(M, fun(Call) -> Call(1000000) end) || M <- tl(Modules) ++ [hd(Modules)]] end).
