// Packs NAME.dll and the running framework into the one file single/NAME: Bundle HOST NAME
using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

string name = args[1];
HostWriter.CreateAppHost(args[0], "host", name + ".dll");
File.WriteAllText("bundled.json", "{\"runtimeOptions\":{\"includedFrameworks\":[{\"name\":\"Microsoft.NETCore.App\",\"version\":\"10.0.0\"}]}}");
var files = new List<FileSpec> { new("host", name), new(name + ".dll", name + ".dll"), new("bundled.json", name + ".runtimeconfig.json") };
foreach (string assembly in new[] { "System.Private.CoreLib.dll", "System.Runtime.dll" })
    files.Add(new(Path.Combine(Path.GetDirectoryName(typeof(object).Assembly.Location), assembly), assembly));
new Bundler(name, "single", targetOS: OSPlatform.Linux, targetFrameworkVersion: Environment.Version).GenerateBundle(files);
