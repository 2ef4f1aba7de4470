package patchwall;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.stream.Stream;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.CoverageBuilder;
import org.jacoco.core.analysis.ICounter;
import org.jacoco.core.analysis.ISourceFileCoverage;
import org.jacoco.core.tools.ExecFileLoader;

/** Usage: JACOCO_DATA (SOURCE_FILE PACKAGE_FOLDER PRODUCTS_FOLDER)... Prints LCOV for these source files. */
public final class Lines {
    public static void main(String[] arguments) throws IOException {
        ExecFileLoader data = new ExecFileLoader();
        data.load(new File(arguments[0]));
        for (int at = 1; at < arguments.length; at += 3) {
            Path source = Paths.get(arguments[at]), products = Paths.get(arguments[at + 2]);
            String inside = arguments[at + 1];
            if (!Files.isDirectory(products)) continue;
            try (Stream<Path> found = Files.walk(products)) {
                for (Path folder : (Iterable<Path>) found.filter(Files::isDirectory)::iterator) {
                    if (inside.isEmpty() || folder.endsWith(inside)) print(source, inside, folder, data);
                }
            }
        }
    }

    private static void print(Path source, String inside, Path folder, ExecFileLoader data) throws IOException {
        CoverageBuilder coverage = new CoverageBuilder();
        Analyzer analyzer = new Analyzer(data.getExecutionDataStore(), coverage);
        for (File each : folder.toFile().listFiles((parent, name) -> name.endsWith(".class"))) analyzer.analyzeAll(each);
        for (ISourceFileCoverage file : coverage.getSourceFiles()) {
            if (!source.endsWith(file.getName()) || !file.getPackageName().equals(inside)) continue;
            System.out.println("SF:" + source);
            for (int line = file.getFirstLine(); line <= file.getLastLine(); line++) {
                ICounter count = file.getLine(line).getInstructionCounter();
                if (count.getTotalCount() > 0) System.out.println("DA:" + line + "," + count.getCoveredCount());
            }
            System.out.println("end_of_record");
        }
    }
}
