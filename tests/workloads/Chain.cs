// A known call chain whose second leaf is libc's memset, for .NET and Mono: Chain SECONDS
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class Chain
{
    const int Size = 1 << 20;
    static readonly IntPtr Buffer = Marshal.AllocHGlobal(Size);

    [DllImport("libc.so.6")]
    static extern IntPtr memset(IntPtr bytes, int value, IntPtr size);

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

    static void Main(string[] arguments)
    {
        DateTime end = DateTime.UtcNow.AddSeconds(int.Parse(arguments[0]));
        for (int round = 0; DateTime.UtcNow < end; round++) wl_outer(round);
    }
}
