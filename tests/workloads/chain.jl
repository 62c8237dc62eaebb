# A known call chain whose second leaf is libc's memset: chain.jl SECONDS
const BUFFER = zeros(UInt8, 1 << 20)

@noinline function wl_leaf(round)
    sum = 0
    for i in 1:30000
        sum = xor(sum * 31, i + round)
    end
    sum
end

@noinline function wl_native(round)
    ccall(:memset, Ptr{Cvoid}, (Ptr{UInt8}, Cint, Csize_t), BUFFER, round & 255, length(BUFFER))
    Int(BUFFER[1])
end

@noinline wl_middle(round) = wl_leaf(round) + wl_native(round)
@noinline wl_outer(round) = wl_middle(round) + 1

function wl_main(seconds)
    finish = time() + seconds
    sum = 0
    while time() < finish
        sum += wl_outer(sum)
    end
    sum
end

wl_main(parse(Float64, ARGS[1]))
