package patchwall;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import javax.tools.ToolProvider;

/**
 * Puts tests that must fail among a module's compiled tests. As source files they would upset licence and style
 * checks, and their changing name would have every test compiled again for every run.
 */
public final class Canary {
    /** A class that shows a framework to be present, how its test is declared, and an assertion that fails. */
    private static final String[][] FRAMEWORKS = {
        {"org/junit/jupiter/api/Test", "{ @org.junit.jupiter.api.Test", "org.junit.jupiter.api.Assertions"},
        {"org/junit/Test", "{ @org.junit.Test", "org.junit.Assert"},
    };

    /** Usage: WORD FOLDER CLASS_PATH. Prints what {@link #install} gives. */
    public static void main(String[] arguments) throws IOException {
        List<String> classPath = java.util.Arrays.asList(arguments[2].split(File.pathSeparator));
        install(arguments[0], Paths.get(arguments[1]), classPath).forEach(System.out::println);
    }

    /** Writes a class for each framework on the class path, and gives their names as `word/Canary0Test`. */
    public static List<String> install(String word, Path folder, List<String> classPath) throws IOException {
        List<URL> urls = new ArrayList<>();
        for (String each : classPath) urls.add(new File(each).toURI().toURL());
        List<String> installed = new ArrayList<>();
        String blank = word.replaceAll(".", "q");
        try (URLClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]), null)) {
            for (int index = 0; index < FRAMEWORKS.length; index++) {
                String[] framework = FRAMEWORKS[index];
                if (loader.findResource(framework[0] + ".class") == null) continue;
                String name = "Canary" + index + "Test";
                String source = String.format(
                        "package %s; public class %s %s public void %1$s() { %s.assertEquals(1, 2); } }",
                        blank, name, framework[1], framework[2]);
                Path compiled = compiled(blank, name, source, classPath);
                if (!Files.exists(compiled)) continue;
                String bytes = new String(Files.readAllBytes(compiled), ISO_8859_1).replace(blank, word);
                Files.write(Files.createDirectories(folder.resolve(word)).resolve(name + ".class"), bytes.getBytes(ISO_8859_1));
                installed.add(word + "/" + name);
            }
        }
        return installed;
    }

    /** Set-up leaves the class in /env under a name of the same length, which spares each run the compiler. */
    private static Path compiled(String blank, String name, String source, List<String> classPath) throws IOException {
        String file = blank + "/" + name + ".class";
        Path folder = Paths.get("/env/jvm/canaries");
        if (Files.exists(folder.resolve(file))) return folder.resolve(file);
        Path scratch = Files.createTempDirectory("canary");
        Path text = Files.write(scratch.resolve(name + ".java"), source.getBytes(ISO_8859_1));
        folder = Files.isWritable(folder.getParent()) ? Files.createDirectories(folder) : scratch;
        ToolProvider.getSystemJavaCompiler().run(null, null, new ByteArrayOutputStream(), "-proc:none", "-source", "8",
                "-target", "8", "-cp", String.join(File.pathSeparator, classPath), "-d", folder.toString(), text.toString());
        return folder.resolve(file);
    }
}
