import java.lang.management.ManagementFactory;

/** Allocate MEGABYTES: after a line on standard input, allocates and prints the JVM's own count. */
public class Allocate {
    static final class Point { long x, y; int z; } // 32 bytes, with compact headers too

    static Object sink;

    static void arrays(int n) { for (int i = 0; i < 3 * n; i++) sink = new long[30]; } // 256 bytes

    static void points(int n) { for (int i = 0; i < 8 * n; i++) sink = new Point(); }

    static void huge() { sink = new String[1 << 20][]; }

    static void brief() { sink = new Point(); }

    public static void main(String[] arguments) throws Exception {
        com.sun.management.ThreadMXBean threads =
                (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        java.util.Random random = new java.util.Random(1);
        System.out.println("started");
        System.in.read();
        for (int i = 0; i < 500; i++) {
            Thread thread = new Thread(Allocate::brief);
            thread.start();
            thread.join();
        }
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int round = 0; round < Integer.parseInt(arguments[0]) * 16; round++) {
            int n = 1 + random.nextInt(127); // or a round could keep step with the buffers
            arrays(n);
            points(n);
            if (round % 512 == 0) huge();
        }
        System.out.println("allocated " + (threads.getCurrentThreadAllocatedBytes() - before));
        System.in.read();
    }
}
