#if MONO
using System;
using System.Diagnostics;
using System.Reflection.Emit;

namespace Kiosk;

/// <summary>Code that Mono can free again.</summary>
internal static class Generated
{
    /// <summary>Each method calls Heavy or Spin, as its name says, and is then dropped.</summary>
    public static long RunDynamicMethods(int count)
    {
        long sum = 0;
        for (int i = 0; i < count; i++)
        {
            string callee = i % 2 == 0 ? nameof(Cpu.Heavy) : nameof(Cpu.Spin);
            var method = new DynamicMethod($"Call{callee}", typeof(long), [typeof(int)], typeof(Cpu), true);
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(OpCodes.Call, typeof(Cpu).GetMethod(callee)!);
            il.Emit(OpCodes.Ret);
            var call = (Func<int, long>)method.CreateDelegate(typeof(Func<int, long>));
            for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 150;)
            {
                sum += call(Shapes.Steps);
            }
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        return sum;
    }

    public static int BurnInDomain(int milliseconds)
    {
        AppDomain domain = AppDomain.CreateDomain("tenant");
        domain.SetData("milliseconds", milliseconds);
        domain.DoCallBack(BurnHere);
        return domain.Id;
    }

    private static void BurnHere() => Cpu.Burn((int)AppDomain.CurrentDomain.GetData("milliseconds"));
}
#endif
