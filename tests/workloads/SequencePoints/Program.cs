// Prints "TOKEN IL_OFFSET LINE FILE" for each visible sequence point of a portable PDB.
using System;
using System.IO;
using System.Linq;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;

using var provider = MetadataReaderProvider.FromPortablePdbStream(File.OpenRead(args[0]));
MetadataReader pdb = provider.GetMetadataReader();
foreach (MethodDebugInformationHandle method in pdb.MethodDebugInformation)
{
    int token = MetadataTokens.GetToken(method.ToDefinitionHandle());
    foreach (SequencePoint point in pdb.GetMethodDebugInformation(method).GetSequencePoints().Where(p => !p.IsHidden))
    {
        string file = pdb.GetString(pdb.GetDocument(point.Document).Name);
        Console.WriteLine($"{token} {point.Offset} {point.StartLine} {file}");
    }
}
