using System;
using System.Globalization;
using System.Linq;

namespace Kiosk;

/// <summary>
/// Runs the jobs in its arguments, or else one for each line of input, and answers "done RESULT".
/// It uses no reflection, which would make NativeAOT keep metadata that it otherwise drops.
/// </summary>
internal static class Program
{
    private static void Main(string[] jobs)
    {
        Console.WriteLine("ready");
        foreach (string job in jobs)
        {
            Run(job);
        }
        while (jobs.Length == 0 && Console.ReadLine() is string line)
        {
            Run(line);
        }
    }

#if !MONO
    /// <summary>For the build as a native library.</summary>
    [System.Runtime.InteropServices.UnmanagedCallersOnly(EntryPoint = "work")]
    public static void Work()
    {
        Cpu.Burn(500);
        Memory.Collect(7, 3);
    }
#endif

    private static void Run(string job)
    {
        string[] words = job.Split(' ');
        int[] n = words.Skip(1).Select(word => int.Parse(word, CultureInfo.InvariantCulture)).ToArray();
        object answer = words[0] switch
        {
            "Burn" => Cpu.Burn(n[0]),
            "Shapes" => Shapes.Visit(n[0]),
            "Collect" => Memory.Collect(n[0], n[1]),
            "Allocate" => Memory.Allocate(n[0]),
            "Large" => Memory.MakeLarge(),
            "Churn" => Memory.Churn(n[0]),
            "Throw" => Trouble.Throw(n[0], n[1]),
            "Contend" => Trouble.Contend(n[0], n[1]),
#if MONO
            "Dynamic" => Generated.RunDynamicMethods(n[0]),
            "Domain" => Generated.BurnInDomain(n[0]),
#endif
            _ => throw new ArgumentException($"no such job: {job}"),
        };
        Console.WriteLine($"done {answer}");
    }
}
