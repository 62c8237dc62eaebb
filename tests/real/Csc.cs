// Runs the C# compiler again and again, until the file "stop" exists: Csc CSC_DLL ARGUMENT...
using System;
using System.IO;
using System.Reflection;

MethodInfo compiler = Assembly.LoadFrom(args[0]).EntryPoint;
while (!File.Exists("stop")) {
    if ((int)compiler.Invoke(null, [args[1..]]) != 0) throw new InvalidOperationException("it did not compile");
    Console.WriteLine("round");
}
