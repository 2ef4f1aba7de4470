package patchwall;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.*;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.artifact.versioning.ComparableVersion;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.project.MavenProject;

/**
 * An extension of Maven that does what run.py asks of a build tool. Options on the command line could not, since
 * whatever a pom configures overrules them.
 */
public class MavenHooks extends AbstractMavenLifecycleParticipant implements MojoExecutionListener {
    private static final Path OUT = Paths.get(variable("PATCHWALL_OUT"));
    private static final String CANARY = variable("PATCHWALL_CANARY"), AGENT = variable("PATCHWALL_AGENT");
    /** The JDK is chosen at set-up, and the sandbox has no .git. */
    private static final String UNFIT = "maven-toolchains-plugin|git-commit-id-.*|git-?(build-)?hook.*";
    private static final String GATES = "apache-rat-plugin|maven-(checkstyle|enforcer|pmd)-plugin|forbiddenapis"
            + "|(spotless|spotbugs|license|animal-sniffer|modernizer|jacoco|ktlint|detekt|spring-javaformat)-maven-plugin";

    private static String variable(String name) {
        return System.getenv().getOrDefault(name, "");
    }

    /** Rows of a file, a class and perhaps a method. Null for every test. */
    private static List<String[]> selection() throws IOException {
        Path file = OUT.resolve("selection");
        if (!Files.exists(file)) return null;
        return Files.readAllLines(file).stream().map(row -> row.split("\t", -1)).collect(Collectors.toList());
    }

    @Override
    public void afterProjectsRead(MavenSession session) throws MavenExecutionException {
        String dropped = variable("PATCHWALL_GATES").isEmpty() ? UNFIT + "|" + GATES : UNFIT;
        try {
            Map<MavenProject, Long> sources = new HashMap<>();
            for (MavenProject project : session.getProjects()) {
                // JaCoCo's plugin stays, since an argLine may name the property that it sets even when skipped.
                project.getBuildPlugins().stream().filter(plugin -> plugin.getArtifactId().matches(dropped)).forEach(
                        plugin -> plugin.getExecutions().removeIf(each -> !each.getGoals().contains("prepare-agent")));
                cleanIfChanged(session, project, sources);
            }
            leaveOutUnselected(session);
        } catch (IOException error) {
            throw new MavenExecutionException("Patchwall could not prepare the build", error);
        }
    }

    /** Maven keeps the products of deleted files, and not every pom has it compile what depends on a changed one. */
    private static void cleanIfChanged(MavenSession session, MavenProject project, Map<MavenProject, Long> sources) throws IOException {
        Path base = project.getBasedir().toPath(), products = Paths.get(project.getBuild().getDirectory());
        Set<Path> tests = new HashSet<>(Collections.singleton(base.resolve("src/test")));
        project.getTestCompileSourceRoots().forEach(each -> tests.add(base.resolve(each)));
        project.getTestResources().forEach(each -> tests.add(base.resolve(each.getDirectory())));
        tests.removeIf(each -> Paths.get(project.getBuild().getSourceDirectory()).startsWith(each));
        Set<Path> others = new HashSet<>(Collections.singleton(products));
        session.getAllProjects().forEach(each -> others.add(each.getBasedir().toPath()));
        long ofTests = 0, ofSource = stamp(project.getFile().toPath(), others);
        for (Path each : tests) ofTests += stamp(each, others);
        others.addAll(tests);
        if (!project.getPackaging().equals("pom")) {
            ofSource += stamp(base, others) + stamp(Paths.get(project.getBuild().getSourceDirectory()), others);
        }
        for (MavenProject each : session.getProjectDependencyGraph().getUpstreamProjects(project, true)) {
            ofSource += sources.getOrDefault(each, 0L);
        }
        sources.put(project, ofSource + ofTests);
        Path record = Files.createDirectories(Paths.get("/build/maven")).resolve(project.getGroupId() + ":" + project.getArtifactId());
        List<String> now = Arrays.asList("" + ofSource, "" + ofTests);
        List<String> before = Files.exists(record) ? Files.readAllLines(record) : now;
        if (!before.equals(now)) {
            List<Path> stale = new ArrayList<>(Arrays.asList(Paths.get(project.getBuild().getTestOutputDirectory())));
            stale.add(products.resolve("generated-test-sources"));
            if (!before.get(0).equals(now.get(0))) stale.addAll(Arrays.asList(products, Paths.get(project.getBuild().getOutputDirectory())));
            for (Path each : stale) if (!Paths.get(project.getBuild().getSourceDirectory()).startsWith(each)) delete(each);
        }
        Files.write(record, now);
    }

    /** A reset gives unchanged files their old times back, and every other file a new one. */
    private static long stamp(Path path, Set<Path> leftOut) throws IOException {
        if (Files.isRegularFile(path)) {
            String facts = path + " " + Files.size(path) + " " + Files.getLastModifiedTime(path);
            return UUID.nameUUIDFromBytes(facts.getBytes(StandardCharsets.UTF_8)).getLeastSignificantBits();
        }
        long sum = 0;
        if (Files.isDirectory(path) && !Files.isSymbolicLink(path)) {
            for (File each : path.toFile().listFiles()) {
                if (!leftOut.contains(each.toPath()) && !each.getName().startsWith(".")) sum += stamp(each.toPath(), leftOut);
            }
        }
        return sum;
    }

    private static void delete(Path folder) throws IOException {
        if (!Files.exists(folder)) return;
        try (Stream<Path> found = Files.walk(folder)) {
            found.sorted(Comparator.reverseOrder()).forEach(each -> each.toFile().delete());
        }
    }

    /** Keeps the modules of the selected tests, and all that those need. */
    private static void leaveOutUnselected(MavenSession session) throws IOException {
        List<String[]> rows = selection();
        if (rows == null || rows.isEmpty()) return;
        Set<MavenProject> needed = new HashSet<>();
        for (String[] row : rows) {
            List<MavenProject> holders = holders(session, row[0]);
            if (holders.isEmpty()) return;
            needed.addAll(holders);
            holders.forEach(each -> needed.addAll(session.getProjectDependencyGraph().getUpstreamProjects(each, true)));
        }
        session.setProjects(session.getProjects().stream().filter(needed::contains).collect(Collectors.toList()));
    }

    /** None for a folder of tests that lies outside its module. */
    private static List<MavenProject> holders(MavenSession session, String path) {
        Path file = Paths.get(session.getExecutionRootDirectory(), path).normalize();
        List<MavenProject> holders = new ArrayList<>(session.getProjects());
        holders.removeIf(each -> each.getPackaging().equals("pom") || !file.startsWith(each.getBasedir().toPath()));
        return holders;
    }

    @Override
    public void beforeMojoExecution(MojoExecutionEvent event) throws MojoExecutionException {
        String plugin = event.getExecution().getArtifactId();
        try {
            if (plugin.equals("jacoco-maven-plugin") && variable("PATCHWALL_GATES").isEmpty()) set(event.getMojo(), "skip", true);
            if (isInTestPhase(event)) Files.write(OUT.resolve("testing"), new byte[0]);
            if (plugin.equals("maven-surefire-plugin")) steer(event, event.getMojo());
        } catch (Exception error) {
            throw new MojoExecutionException("Patchwall could not prepare " + plugin, error);
        }
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) {
        if (isInTestPhase(event)) OUT.resolve("testing").toFile().delete();
        if (!CANARY.isEmpty() && event.getExecution().getArtifactId().equals("maven-surefire-plugin")) {
            // Modules that depend on these tests would take a new class for a reason to compile again.
            File[] canaries = new File(event.getProject().getBuild().getTestOutputDirectory(), CANARY).listFiles();
            for (File each : canaries == null ? new File[0] : canaries) each.delete();
        }
    }

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {}

    private static boolean isInTestPhase(MojoExecutionEvent event) {
        return "test".equals(event.getExecution().getLifecyclePhase());
    }

    @SuppressWarnings("unchecked")
    private static void steer(MojoExecutionEvent event, Object surefire) throws Exception {
        Path root = Paths.get(event.getSession().getExecutionRootDirectory());
        String module = root.relativize(event.getProject().getBasedir().toPath()).toString();
        Path reports = Files.createTempDirectory(Files.createDirectories(OUT.resolve("reports")), "");
        Files.write(reports.resolve("module"), module.getBytes(StandardCharsets.UTF_8));
        set(surefire, "reportsDirectory", reports.toFile());
        set(surefire, "disableXmlReport", false);
        set(surefire, "statelessTestsetReporter", null);
        set(surefire, "reportNameSuffix", null);
        set(surefire, "jdkToolchain", null);
        set(surefire, "testFailureIgnore", true);
        set(surefire, "skipAfterFailureCount", 0);
        set(surefire, "failIfNoSpecifiedTests", false);
        if (!AGENT.isEmpty()) {
            String own = Objects.toString(get(surefire, "argLine"), "").replaceAll("\"?-javaagent:\\S*jacoco\\S*", "");
            set(surefire, "argLine", AGENT + " " + own);
        }

        Path classes = ((File) get(surefire, "testClassesDirectory")).toPath();
        List<String[]> rows = selection();
        boolean isSetUp = rows != null && rows.isEmpty();
        if (rows != null) rows.removeIf(row -> {
            List<MavenProject> holders = holders(event.getSession(), row[0]);
            return !holders.isEmpty() && !holders.contains(event.getProject());
        });
        // Each of several executions has its own share of the tests, which naming them would overrule.
        boolean narrows = isSetUp || rows != null && event.getExecution().getPlugin().getExecutions().stream()
                .filter(each -> each.getGoals().contains("test") && !"none".equals(each.getPhase())).count() <= 1;
        List<String> patterns = narrows ? patterns(rows, classes, surefire, event.getExecution().getVersion()) : new ArrayList<>();
        if (narrows && !isSetUp && patterns.isEmpty()) {
            set(surefire, "skipTests", true);
            return;
        }
        boolean getsCanary = !CANARY.isEmpty() && (isSetUp || holdsTests(classes, surefire));
        List<String> canaries = getsCanary ? Canary.install(CANARY, classes, event.getProject().getTestClasspathElements()) : new ArrayList<>();
        List<String> includes = (List<String>) get(surefire, "includes");
        if (narrows || isSet(surefire, "test")) {
            if (!narrows) patterns.add((String) get(surefire, "test"));
            patterns.addAll(canaries);
            set(surefire, "test", patterns.isEmpty() ? "NoTestAtAll" : String.join(",", patterns));
            set(surefire, "failIfNoTests", false);
        } else if (isSet(surefire, "includes") || isSet(surefire, "includesFile")) {
            List<String> more = new ArrayList<>(includes == null ? Collections.emptyList() : includes);
            canaries.forEach(each -> more.add(each + ".java"));
            set(surefire, "includes", more);
        }
        boolean mayBeLeftOut = isSet(surefire, "groups") || isSet(surefire, "suiteXmlFiles") || isSet(surefire, "includeJUnit5Engines")
                || isSet(surefire, "excludeJUnit5Engines") || !canaries.stream().allMatch(each -> narrows || !isExcluded(surefire, each))
                || event.getProject().getArtifactMap().containsKey("org.testng:testng");
        if (!canaries.isEmpty() && !mayBeLeftOut) Files.write(reports.resolve("armed"), new byte[0]);
    }

    /** A module of helpers may be unable to run any test, and Surefire would not have tried. */
    private static boolean holdsTests(Path classes, Object surefire) throws IOException {
        if (!Files.isDirectory(classes)) return false;
        boolean choosesNames = isSet(surefire, "includes") || isSet(surefire, "includesFile") || isSet(surefire, "test");
        String names = choosesNames ? ".*\\.class" : "(Test.*|.*(Tests?|TestCase))\\.class";
        try (Stream<Path> found = Files.walk(classes)) {
            return found.anyMatch(each -> each.getFileName().toString().matches(names));
        }
    }

    /** Surefire's patterns for those of the selected tests that this module has. */
    private static List<String> patterns(List<String[]> rows, Path classes, Object surefire, String version) {
        boolean knowsMethods = new ComparableVersion(version).compareTo(new ComparableVersion("2.19")) >= 0;
        boolean namesMethods = knowsMethods && rows.stream().anyMatch(row -> !row[2].isEmpty());
        Set<String> patterns = new LinkedHashSet<>();
        for (String[] row : rows) {
            String name = row[1].replace('.', '/');
            boolean isLeftOut = variable("PATCHWALL_FORCE").isEmpty() && isExcluded(surefire, name.split("\\$")[0]);
            if (isLeftOut || !Files.exists(classes.resolve(name + ".class"))) continue;
            if (namesMethods && !row[2].isEmpty()) patterns.add(String.format("%s#%s+%2$s[*+%2$s(*", name, row[2]));
            else patterns.addAll(namesMethods ? Arrays.asList(name, name + "$*") : Arrays.asList(name));
        }
        return new ArrayList<>(patterns);
    }

    private static boolean isExcluded(Object surefire, String name) {
        for (Object each : isSet(surefire, "excludes") ? (List<?>) get(surefire, "excludes") : Collections.emptyList()) {
            String pattern = Objects.toString(each, "").trim();
            String glob = "glob:**/" + pattern.replaceAll("^\\*\\*/|\\.(java|class|\\*)$", "").replaceAll("[\\[\\]{}\\\\]", "?");
            if (pattern.startsWith("%regex[") && pattern.endsWith("]")
                    ? (name + ".class").matches(pattern.substring(7, pattern.length() - 1))
                    : FileSystems.getDefault().getPathMatcher(glob).matches(Paths.get("/" + name))) return true;
        }
        return false;
    }

    private static boolean isSet(Object mojo, String name) {
        Object value = get(mojo, name);
        return value instanceof Object[] ? ((Object[]) value).length > 0 : !Objects.toString(value, "").trim().matches("|\\[\\]");
    }

    /** Null for a parameter that this version of the plugin lacks. */
    private static Field field(Object mojo, String name) {
        for (Class<?> type = mojo.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (!field.getName().equals(name)) continue;
                field.setAccessible(true);
                return field;
            }
        }
        return null;
    }

    private static Object get(Object mojo, String name) {
        try {
            Field field = field(mojo, name);
            return field == null ? null : field.get(mojo);
        } catch (IllegalAccessException error) {
            throw new IllegalStateException(error);
        }
    }

    private static void set(Object mojo, String name, Object value) throws IllegalAccessException {
        Field field = field(mojo, name);
        if (field != null) field.set(mojo, value);
    }
}
