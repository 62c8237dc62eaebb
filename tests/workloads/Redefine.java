import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Is its own agent, and keeps replacing methods that all look alike and have one caller each. */
public class Redefine {
    static Instrumentation agent;

    public static void premain(String options, Instrumentation given) { agent = given; }

    public static void main(String[] arguments) throws Exception {
        ClassDefinition same =
                new ClassDefinition(Twins.class, Files.readAllBytes(Paths.get("Twins.class")));
        System.out.println("started");
        for (int round = 0; ; round++) {
            long end = System.nanoTime() + (round % 16 == 0 ? 200_000_000 : 5_000_000);
            while (System.nanoTime() < end) Twins.all();
            agent.redefineClasses(same);
            if (round % 3 == 0) System.gc();
        }
    }
}

class Twins {
    static volatile int sink;

    static void all() { outer1(); outer2(); outer3(); outer4(); }

    static void outer1() { inner1(); }
    static void outer2() { inner2(); }
    static void outer3() { inner3(); }
    static void outer4() { inner4(); }

    static void inner1() { for (int i = 0; i < 500; i++) sink += i; }
    static void inner2() { for (int i = 0; i < 500; i++) sink += i; }
    static void inner3() { for (int i = 0; i < 500; i++) sink += i; }
    static void inner4() { for (int i = 0; i < 500; i++) sink += i; }
}
