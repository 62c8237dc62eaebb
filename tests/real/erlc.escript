#!/usr/bin/env escript
%% The Erlang compiler compiles some of its standard library, from the forms in their .beam files.
-mode(compile).

forms(Module) ->
    {ok, {_, [{abstract_code, {_, Forms}}]}} = beam_lib:chunks(code:which(Module), [abstract_code]),
    Forms.

rounds(Sources) ->
    [{ok, _, _} = compile:forms(Forms, [binary]) || Forms <- Sources],
    io:format("round~n"),
    filelib:is_file("stop") orelse rounds(Sources).

main(_) -> rounds([forms(Module) || Module <- [gen_server, dict, calendar, base64]]).
