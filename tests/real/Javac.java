import java.io.OutputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** Compiles the JDK's java.util again and again, until the file "stop" exists. */
public class Javac {
    private static List<String> unpackSources() throws Exception {
        List<String> sources = new ArrayList<>();
        Path directory = Files.createDirectories(Path.of("java.base/java/util"));
        try (FileSystem zip = FileSystems.newFileSystem(Path.of(System.getProperty("java.home"), "lib/src.zip"));
                Stream<Path> files = Files.list(zip.getPath(directory.toString()))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Path copy = directory.resolve(file.getFileName().toString());
                sources.add(Files.write(copy, Files.readAllBytes(file)).toString());
            }
        }
        return sources;
    }

    public static void main(String[] unused) throws Exception {
        List<String> arguments = new ArrayList<>(
                List.of("-nowarn", "-Xlint:none", "--patch-module", "java.base=java.base", "-d", "classes"));
        arguments.addAll(unpackSources());
        OutputStream nowhere = OutputStream.nullOutputStream();
        while (!Files.exists(Path.of("stop"))) {
            if (ToolProvider.getSystemJavaCompiler().run(null, nowhere, nowhere, arguments.toArray(String[]::new)) != 0) {
                throw new IllegalStateException("java.util did not compile");
            }
            System.out.println("round");
        }
    }
}
