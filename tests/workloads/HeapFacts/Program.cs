// Prints ClrMD's census of a process: a line for each type, with its objects, bytes and name.
using System;
using System.Globalization;
using System.IO;
using System.Linq;
using Microsoft.Diagnostics.Runtime;

using DataTarget target = DataTarget.AttachToProcess(int.Parse(args[0], CultureInfo.InvariantCulture), suspend: false);
ClrInfo version = target.ClrVersions.Single();
string directory = Path.GetDirectoryName(version.ModuleInfo.FileName)!;
using ClrRuntime runtime = version.CreateRuntime(Path.Combine(directory, "libmscordaccore.so"), ignoreMismatch: true);
foreach (var type in runtime.Heap.EnumerateObjects().Where(each => !each.IsFree).GroupBy(each => each.Type!))
{
    Console.WriteLine($"{type.Count()} {type.Sum(each => (long)(each.Size + 7) & ~7L)} {type.Key.Name}");
}
