using System;
using System.Collections.Generic;
using System.IO;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Text.RegularExpressions;

namespace Shop;

/// <summary>Code that is in no file when the process starts.</summary>
internal static partial class Jobs
{
    private static readonly List<object> Kept = [];
    private static readonly Func<int> Pass = Clock.Pass;

    public static void ShowGenerated()
    {
        Expression<Func<Money, int>> tree = money => Pass() + 1;
        Keep(tree.Compile())(default);
        Keep(MakeDynamic("Small", 1))(Pass);
        Keep(MakeDynamic("Huge", 40_000))(Pass);
        var regex = new Regex("^(a|aa)+$", RegexOptions.Compiled);
        _ = Keep(regex).IsMatch(new string('a', 32) + "!");
    }

    public static void ShowEmitted()
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Proxies"), AssemblyBuilderAccess.Run);
        ModuleBuilder module = assembly.DefineDynamicModule("Proxies");
        foreach (string name in new[] { "Made.First", "Made.Second" })
        {
            TypeBuilder type = module.DefineType(name, TypeAttributes.Public);
            EmitCall(type.DefineMethod("Call", MethodAttributes.Public | MethodAttributes.Static, typeof(int), [typeof(Func<int>)]).GetILGenerator(), 1);
            type.CreateType()!.GetMethod("Call")!.Invoke(null, [Pass]);
        }
    }

    public static void LoadBytes(string path) => RunPlugin(Assembly.Load(File.ReadAllBytes(path)));

    /// <summary>Runs a plugin, unloads it, and returns where its code was.</summary>
    public static long LoadAndUnload(string path)
    {
        (WeakReference context, long address) = RunCollectible(path);
        while (context.IsAlive)
        {
            CollectFully();
        }
        CollectFully();
        return address;
    }

    public static void RunAndKeep(string name) => Keep(MakeDynamic(name, 1))(Pass);

    /// <summary>Runs a dynamic method, and lets its code be freed.</summary>
    public static void RunAndFree(string name)
    {
        RunDynamic(name);
        CollectFully();
    }

    /// <summary>Runs one dynamic method for long, and then others that take its place.</summary>
    public static void RunAndReplace(double seconds)
    {
        RunBurning(seconds);
        for (int i = 0; i < 4; i++)
        {
            CollectFully();
            RunDynamic("Later");
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void RunBurning(double seconds) => MakeDynamic("Lasting", 1)(() => (int)Burn(seconds));

    private static void CollectFully()
    {
        for (int i = 0; i < 3; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void RunDynamic(string name) => MakeDynamic(name, 1)(Pass);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static (WeakReference, long) RunCollectible(string path)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        long address = RunPlugin(context.LoadFromAssemblyPath(path));
        context.Unload();
        return (new WeakReference(context), address);
    }

    private static long RunPlugin(Assembly plugin)
    {
        MethodInfo entry = plugin.GetType("Plugin.Entry")!.GetMethods()[0];
        entry.Invoke(null, [Pass]);
        return (long)entry.MethodHandle.GetFunctionPointer();
    }

    private static T Keep<T>(T value) where T : notnull
    {
        Kept.Add(value);
        return value;
    }

    private static Func<Func<int>, int> MakeDynamic(string name, int steps)
    {
        var method = new DynamicMethod(name, typeof(int), [typeof(Func<int>)]);
        EmitCall(method.GetILGenerator(), steps);
        return method.CreateDelegate<Func<Func<int>, int>>();
    }

    /// <summary>The call comes last, as far as can be from the method's start.</summary>
    private static void EmitCall(ILGenerator il, int steps)
    {
        il.DeclareLocal(typeof(int));
        for (int i = 0; i < steps; i++)
        {
            il.Emit(OpCodes.Ldloc_0);
            il.Emit(OpCodes.Ldc_I4, i + 1);
            il.Emit(OpCodes.Xor);
            il.Emit(OpCodes.Stloc_0);
        }
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Callvirt, typeof(Func<int>).GetMethod("Invoke")!);
        il.Emit(OpCodes.Ldloc_0);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
    }
}
