using System;
using System.Globalization;
using System.Linq;
using System.Reflection;

namespace Shop;

/// <summary>
/// Runs the jobs in its arguments, or else one for each line of input, and answers "done RESULT".
/// A job is the name of a method of <see cref="Jobs"/> and its arguments.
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

    private static void Run(string job)
    {
        string[] words = job.Split(' ');
        MethodInfo method = typeof(Jobs).GetMethod(words[0])!;
        object[] arguments = method.GetParameters()
            .Select((p, i) => Convert.ChangeType(words[i + 1], p.ParameterType, CultureInfo.InvariantCulture))
            .ToArray();
        Console.WriteLine($"done {method.Invoke(null, arguments)}");
    }
}
