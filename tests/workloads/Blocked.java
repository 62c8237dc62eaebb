import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One thread sleeps with a monitor and a lock held. Others wait for those, the first in compiled
 * code. Their names differ only after the 15 bytes that the kernel keeps.
 */
public class Blocked {
    static final class Account {}

    static final Account MONITOR = new Account();
    static final ReentrantLock LOCK = new ReentrantLock();
    static int entries;

    static void enter() { synchronized (MONITOR) { entries++; } }

    static void want() { enter(); }

    static void lock() { LOCK.lock(); }

    static void idle() { while (true) LockSupport.park(); }

    static void await() {
        int[][] signal = new int[1][];
        try {
            synchronized (signal) { while (true) signal.wait(); }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void start(Runnable task, String name, Thread.State state) throws InterruptedException {
        Thread thread = new Thread(task, "unnamed");
        thread.start();
        thread.setName("http-nio-8080-exec-" + name);
        while (thread.getState() != state) Thread.sleep(10);
    }

    static void hold() throws InterruptedException {
        LOCK.lock();
        synchronized (MONITOR) {
            start(Blocked::want, "1", Thread.State.BLOCKED);
            start(Blocked::lock, "2", Thread.State.WAITING);
            start(Blocked::await, "caf\u00e9", Thread.State.WAITING);
            start(Blocked::idle, "\u7ebf\u7a0b", Thread.State.WAITING);
            System.out.println("started");
            Thread.sleep(1_000_000);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 5_000_000; i++) want();
        System.gc();
        hold();
    }
}
