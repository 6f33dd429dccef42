using System;
using System.Diagnostics;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Has the JIT compile methods named Heavy0, Light0, Heavy1 and so on, with other work between.</summary>
    public static void Compile(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Cpu.Spin(Compilations.CompileHeavy(i));
            Cpu.Spin(Compilations.CompileLight(i));
        }
    }

    /// <summary>Calls new methods until the runtime has compiled them again, in the background.</summary>
    public static void TierUp(int count)
    {
        var methods = new Func<long, long>[count];
        for (int i = 0; i < count; i++)
        {
            methods[i] = Compilations.Define($"Hot{i}", 600).CreateDelegate<Func<long, long>>();
            methods[i](0);
        }
        long compiled = JitInfo.GetCompiledMethodCount(), goal = compiled + count;
        // The first of their new versions is a cheap one, with counters. So it goes on until the JIT is quiet.
        for (var quiet = Stopwatch.StartNew(); compiled < goal || quiet.Elapsed.TotalSeconds < 0.4;)
        {
            Array.ForEach(methods, method => method(1));
            Thread.Sleep(1);
            if (JitInfo.GetCompiledMethodCount() != compiled)
            {
                compiled = JitInfo.GetCompiledMethodCount();
                quiet.Restart();
            }
        }
    }
}

internal static class Compilations
{
    private static readonly ModuleBuilder Module =
        AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Rules"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Rules");

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int CompileHeavy(int number) => Run($"Heavy{number}", 600) + 200_000;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int CompileLight(int number) => Run($"Light{number}", 200) + 200_000;

    public static MethodInfo Define(string name, int steps)
    {
        TypeBuilder type = Module.DefineType(name, TypeAttributes.Public);
        MethodAttributes attributes = MethodAttributes.Public | MethodAttributes.Static;
        Emit(type.DefineMethod("Run", attributes, typeof(long), [typeof(long)]).GetILGenerator(), steps);
        return type.CreateType()!.GetMethod("Run")!;
    }

    private static int Run(string name, int steps)
    {
        var method = new DynamicMethod(name, typeof(long), [typeof(long)]);
        Emit(method.GetILGenerator(), steps);
        return (int)method.CreateDelegate<Func<long, long>>()(0);
    }

    private static void Emit(ILGenerator code, int steps)
    {
        for (int i = 0; i < steps; i++)
        {
            Label next = code.DefineLabel();
            code.Emit(OpCodes.Ldarg_0);
            code.Emit(OpCodes.Ldc_I8, (long)i);
            code.Emit(OpCodes.Blt, next);
            code.Emit(OpCodes.Ldarg_0);
            code.Emit(OpCodes.Ldc_I8, 31L + i);
            code.Emit(OpCodes.Mul);
            code.Emit(OpCodes.Starg_S, (byte)0);
            code.MarkLabel(next);
        }
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Ret);
    }
}
