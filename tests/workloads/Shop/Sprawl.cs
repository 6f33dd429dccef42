using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    private static Action<Action>[] steps = Array.Empty<Action<Action>>();

    /// <summary>Makes and compiles that many methods, each of which calls its argument.</summary>
    public static void MakeMethods(int count)
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Sprawl"), AssemblyBuilderAccess.Run).DefineDynamicModule("Sprawl");
        TypeBuilder type = module.DefineType("Sprawl.Steps", TypeAttributes.Public);
        for (int i = 0; i < count; i++)
        {
            ILGenerator code = type.DefineMethod($"Step{i}", MethodAttributes.Public | MethodAttributes.Static, null, new[] { typeof(Action) }).GetILGenerator();
            code.Emit(OpCodes.Ldarg_0);
            code.Emit(OpCodes.Callvirt, typeof(Action).GetMethod("Invoke")!);
            code.Emit(OpCodes.Ldarg_0); // so that it is no tail call
            code.Emit(OpCodes.Call, typeof(GC).GetMethod("KeepAlive")!);
            code.Emit(OpCodes.Ret);
        }
        steps = type.CreateType()!.GetMethods(BindingFlags.Public | BindingFlags.Static).Select(method => method.CreateDelegate<Action<Action>>()).ToArray();
        Array.ForEach(steps, step => step(() => { }));
    }

    /// <summary>Works under ever-changing chains of those methods.</summary>
    public static void Wander(int depth, double seconds)
    {
        var random = new Random(1);
        int left = 0;
        Action next = null!;
        next = () =>
        {
            if (left-- > 0)
            {
                steps[random.Next(steps.Length)](next);
            }
            else
            {
                Cpu.Spin(20_000);
            }
            GC.KeepAlive(random);
        };
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds; left = depth)
        {
            next();
        }
    }

    /// <summary>A service with little to do: some work and some garbage, ten times a second.</summary>
    public static void Potter(double seconds)
    {
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds; Thread.Sleep(100))
        {
            Cpu.Heavy(300_000);
            Memory.MakeOrders(5_000);
        }
    }

    /// <summary>A fixed amount of work.</summary>
    public static long Work(string kind, int rounds)
    {
        long sum = 0;
        for (int i = 0; i < rounds; i++)
        {
            sum += Cpu.Fibonacci(kind == "cpu" ? 27 : 1);
            Memory.MakeOrders(kind == "cpu" ? 0 : 50_000);
        }
        return sum;
    }
}
