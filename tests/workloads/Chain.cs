// A known call chain whose second leaf is libc's memset, for .NET and Mono: Chain CPU_SECONDS [forever]
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class Chain
{
    const int Size = 1 << 20;
    static readonly IntPtr Buffer = Marshal.AllocHGlobal(Size);

    [DllImport("libc.so.6")]
    static extern IntPtr memset(IntPtr bytes, int value, IntPtr size);

    [DllImport("libc.so.6")]
    static extern long clock();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int wl_leaf(int round)
    {
        int sum = 0;
        for (int i = 0; i < 30000; i++) sum = sum * 31 + i + round;
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int wl_native(int round) { return Marshal.ReadByte(memset(Buffer, round, (IntPtr)Size)) + 1; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int wl_middle(int round) { return wl_leaf(round) + wl_native(round); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int wl_outer(int round) { return wl_middle(round) + 1; }

    // Once on-stack replacement has taken this over, no epilogue shows where its frame ends.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void wl_forever()
    {
        for (int round = 0; ; round++) {
            if (round % 1000 == 0) wl_outer(round);
        }
    }

    static void Main(string[] arguments)
    {
        if (arguments.Length > 1) wl_forever();
        for (long end = 1000000L * int.Parse(arguments[0]); clock() < end; ) {
            for (int round = 0; round < 100; round++) wl_outer(round);
        }
    }
}
