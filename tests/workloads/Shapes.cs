// Known call chains through each kind of .NET code: Shapes chains|churn SECONDS
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text;
using System.Threading.Tasks;

namespace Shop;

public class Box<T>
{
    public class Lid
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int wl_generic(int rounds) => Shapes.wl_spin(rounds) + 1;
    }
}

public static class Shapes
{
    const int Rounds = 200000;
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;

    [DllImport("libc.so.6")]
    static extern unsafe void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> compare);

    [MethodImpl(Kept)]
    public static int wl_spin(int rounds)
    {
        int sum = 0;
        for (int i = 0; i < rounds; i++) sum = sum * 31 + i; // the line of wl_spin
        return sum;
    }

    [UnmanagedCallersOnly]
    static unsafe int wl_callback(int* left, int* right) => wl_spin(Rounds) | 1;

    [MethodImpl(Kept)]
    static unsafe int wl_pinvoke()
    {
        int* items = stackalloc int[2];
        qsort(items, 2, sizeof(int), &wl_callback);
        return items[0];
    }

    [MethodImpl(Kept)]
    static async Task<int> wl_async(Task gate)
    {
        await gate;
        return wl_spin(Rounds) + 1; // the line of wl_async
    }

    [MethodImpl(Kept)]
    static int wl_resume()
    {
        var gate = new TaskCompletionSource();
        var task = wl_async(gate.Task);
        gate.SetResult();
        return task.Result;
    }

    [MethodImpl(Kept)]
    static int wl_match(string text) => wl_spin(Rounds) + 1;

    [MethodImpl(Kept)]
    static int wl_framework(List<string> list) => list.RemoveAll(text => wl_match(text) == 0) + 1;

    [MethodImpl(Kept)]
    static int wl_catch()
    {
        try {
            throw new InvalidOperationException();
        } catch (InvalidOperationException) {
            return wl_spin(Rounds) + 1;
        }
    }

    [MethodImpl(Kept)]
    public static int wl_pluginA(int rounds) => wl_spin(rounds) + 1;

    // Each of these is called only by the generated methods that have its letter.
    [MethodImpl(Kept)]
    public static int wl_fromA(int rounds) => wl_spin(rounds) + 1;

    [MethodImpl(Kept)]
    public static int wl_fromB(int rounds) => wl_spin(rounds) + 1;

    [MethodImpl(Kept)]
    public static int wl_fromC(int rounds) => wl_spin(rounds) + 1;

    static Func<int, int> Emit(string name, char letter)
    {
        var method = new DynamicMethod(name, typeof(int), [typeof(int)], typeof(Shapes).Module);
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Call, typeof(Shapes).GetMethod("wl_from" + letter));
        code.Emit(OpCodes.Ldc_I4_1);
        code.Emit(OpCodes.Add);
        code.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<int, int>>();
    }

    // Loads a copy of this assembly in which wl_pluginA has another letter.
    static Func<int, int> Load(AssemblyLoadContext context, char letter)
    {
        byte[] image = File.ReadAllBytes(typeof(Shapes).Assembly.Location);
        byte[] name = Encoding.ASCII.GetBytes("wl_pluginA");
        image[image.AsSpan().IndexOf(name) + name.Length - 1] = (byte)letter;
        Assembly copy = context.LoadFromStream(new MemoryStream(image));
        return copy.GetType("Shop.Shapes").GetMethod("wl_plugin" + letter).CreateDelegate<Func<int, int>>();
    }

    [MethodImpl(Kept)]
    static int wl_toA(Func<int, int> plugin) => plugin(Rounds) + 1;

    [MethodImpl(Kept)]
    static int wl_toB(Func<int, int> plugin) => plugin(Rounds) + 1;

    [MethodImpl(Kept)]
    static int wl_toC(Func<int, int> plugin) => plugin(Rounds) + 1;

    [MethodImpl(Kept)]
    static void wl_generation(int number, int milliseconds)
    {
        char letter = (char)('A' + number % 3);
        var context = new AssemblyLoadContext(null, isCollectible: true);
        var plugin = Load(context, letter);
        var emitted = Emit($"wl_emitted{letter}{number}", letter);
        for (long end = Environment.TickCount64 + milliseconds; Environment.TickCount64 < end; ) {
            emitted(Rounds);
            _ = letter == 'A' ? wl_toA(plugin) : letter == 'B' ? wl_toB(plugin) : wl_toC(plugin);
        }
        context.Unload();
    }

    static void Churn(long end)
    {
        for (int number = 0; Environment.TickCount64 < end; number++) {
            wl_generation(number, number % 8 == 7 ? 400 : 10);
            for (int i = 0; i < 3; i++) {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }

    static void Main(string[] arguments)
    {
        long end = Environment.TickCount64 + 1000L * int.Parse(arguments[1]);
        var emitted = Emit("wl_emitted", 'A');
        var list = new List<string> { "one" };
        if (arguments[0] == "churn") Churn(end);
        for (int round = 0; Environment.TickCount64 < end; round++) {
            Box<KeyValuePair<int, long>>.Lid.wl_generic(Rounds);
            wl_pinvoke();
            wl_resume();
            wl_framework(list);
            wl_catch();
            emitted(Rounds);
            if (round == 20) write(1, "started\n", 8);
        }
    }

    [DllImport("libc.so.6")]
    static extern nint write(int fd, string text, nint size);
}
