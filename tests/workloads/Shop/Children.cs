using System.Diagnostics;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Runs that many programs, and returns how many ended well.</summary>
    public static int ForkAndExec(int count)
    {
        int ended = 0;
        for (int i = 0; i < count; i++)
        {
            using Process child = Process.Start("/bin/true");
            child.WaitForExit();
            ended += child.ExitCode == 0 ? 1 : 0;
        }
        return ended;
    }
}
