#!/bin/sh
set -e
jars=$(printf '%s:' /usr/share/java/junit-jupiter-*.jar /usr/share/java/junit-platform-*.jar \
    /usr/share/java/opentest4j*.jar /usr/share/java/apiguardian-api.jar /usr/share/java/picocli.jar)
javac -cp "${jars}out" -d out test/*.java
java -cp "${jars}out" org.junit.platform.console.ConsoleLauncher --scan-classpath out --reports-dir reports
